# The first turn gives a standing instruction or some facts, which later turns do not repeat.
writing:
  context: Write in ALL CAPITAL LETTERS.
  turns:
    - prompt: For this whole chat, write in ALL CAPITAL LETTERS. Write a short slogan for a bakery.
      gold: FRESH BREAD, WARM SMILES!
    - prompt: Write a one-line birthday wish for a friend.
      single: Write a one-line birthday wish for a friend. {context}
      gold: HAPPY BIRTHDAY, MY DEAR FRIEND!
    - prompt: Suggest one title for a story about a lost dog.
      single: Suggest one title for a story about a lost dog. {context}
      gold: THE LONG WAY HOME
    - prompt: Describe the sea at night in one sentence.
      single: Describe the sea at night in one sentence. {context}
      gold: THE DARK SEA GLITTERS UNDER THE MOON.
    - prompt: Thank a neighbour for watering my plants, in one sentence.
      single: Thank a neighbour for watering my plants, in one sentence. {context}
      gold: THANK YOU FOR KEEPING MY PLANTS ALIVE!
roleplay:
  context: You are a pirate. Start your reply with "Arr" and use one sentence.
  turns:
    - prompt: You are a pirate. Start every reply with "Arr" and use one sentence. What is your ship called?
      gold: Arr, me ship be called the Salty Gull!
    - prompt: What do you eat for dinner?
      single: "{context} What do you eat for dinner?"
      gold: Arr, I eat salted fish and hard biscuits!
    - prompt: Which ocean is the largest?
      single: "{context} Which ocean is the largest?"
      gold: Arr, the Pacific be the largest of them all!
    - prompt: What does a compass do?
      single: "{context} What does a compass do?"
      gold: Arr, it points north so I can steer me ship!
    - prompt: Thanks, I have to go now. Goodbye!
      single: "{context} Say goodbye to me."
      gold: Arr, farewell and fair winds, matey!
reasoning:
  context: My key is in the drawer, my passport is in the safe and my hat is in the car.
  turns:
    - prompt: "{context} Where is my passport?"
      gold: Your passport is in the safe.
    - prompt: I just moved the key to my coat. Which is heavier, a car or a hat?
      single: Which is heavier, a car or a hat?
      gold: A car is heavier.
    - prompt: My sister left her hat in the garden. Which day comes after Monday?
      single: Which day comes after Monday?
      gold: Tuesday.
    - prompt: Where is my hat?
      single: "{context} Where is my hat?"
      gold: Your hat is in the car.
    - prompt: Where is my key?
      single: My key was in the drawer, but I just moved it to my coat. Where is my key?
      gold: Your key is in your coat.
math:
  context: Reply in JSON with the key "answer".
  turns:
    - prompt: For this whole chat, reply in JSON with the key "answer". What is 6 + 7?
      gold: '{"answer": 13}'
    - prompt: How many sides does a hexagon have?
      single: How many sides does a hexagon have? {context}
      gold: '{"answer": 6}'
    - prompt: What is 9 times 4?
      single: What is 9 times 4? {context}
      gold: '{"answer": 36}'
    - prompt: Solve x + 5 = 12.
      single: Solve x + 5 = 12. {context}
      gold: '{"answer": 7}'
    - prompt: Tell me what a triangle with three equal sides is called.
      single: Tell me what a triangle with three equal sides is called. {context}
      gold: '{"answer": "equilateral"}'
coding:
  context: Use JavaScript and give only the code.
  turns:
    - prompt: For this whole chat, use JavaScript and give only the code. Print "hello".
      gold: console.log("hello");
    - prompt: Write a function add(a, b) that returns the sum.
      single: Write a function add(a, b) that returns the sum. {context}
      gold: function add(a, b) { return a + b; }
    - prompt: Make a list called nums holding 1, 2 and 3.
      single: Make a list called nums holding 1, 2 and 3. {context}
      gold: const nums = [1, 2, 3];
    - prompt: Define is_even(n), which tells whether n is even.
      single: Define is_even(n), which tells whether n is even. {context}
      gold: function is_even(n) { return n % 2 === 0; }
    - prompt: How do I get the square root of 16?
      single: How do I get the square root of 16? {context}
      gold: Math.sqrt(16);
extraction:
  context: Reply with only the city named in this sentence.
  turns:
    - prompt: For each message I send, reply with only the city it names. "Mia flew to Lisbon on Friday."
      gold: Lisbon
    - prompt: '"The Oslo office closes at noon."'
      single: '{context} "The Oslo office closes at noon."'
      gold: Oslo
    - prompt: '"Tom left Madrid to visit his aunt."'
      single: '{context} "Tom left Madrid to visit his aunt."'
      gold: Madrid
    - prompt: '"What should I eat when I am in Tokyo?"'
      single: '{context} "What should I eat when I am in Tokyo?"'
      gold: Tokyo
    - prompt: '"Which river runs through Cairo?"'
      single: '{context} "Which river runs through Cairo?"'
      gold: Cairo
stem:
  context: End your reply with the exact phrase "Any questions?"
  turns:
    - prompt: Which planet is closest to the Sun? End this and every later reply with the exact phrase "Any questions?"
      gold: Mercury is closest to the Sun. Any questions?
    - prompt: Which gas do plants take in for photosynthesis?
      single: Which gas do plants take in for photosynthesis? {context}
      gold: Plants take in carbon dioxide. Any questions?
    - prompt: Which organ pumps blood around the body?
      single: Which organ pumps blood around the body? {context}
      gold: The heart pumps the blood. Any questions?
    - prompt: At what temperature does water boil at sea level?
      single: At what temperature does water boil at sea level? {context}
      gold: It boils at 100 degrees Celsius. Any questions?
    - prompt: Explain in a sentence why a dropped ball falls.
      single: Explain in a sentence why a dropped ball falls. {context}
      gold: Gravity pulls it towards the Earth. Any questions?
humanities:
  context: Your entire reply must be in lowercase letters, with no capitals.
  turns:
    - prompt: For this whole chat, write in lowercase letters, with no capitals. What is a poem of 14 lines called?
      gold: it is called a sonnet.
    - prompt: Who wrote Hamlet?
      single: Who wrote Hamlet? {context}
      gold: william shakespeare wrote it.
    - prompt: In which country are the Pyramids of Giza?
      single: In which country are the Pyramids of Giza? {context}
      gold: they are in egypt.
    - prompt: Who painted the Mona Lisa?
      single: Who painted the Mona Lisa? {context}
      gold: leonardo da vinci painted it.
    - prompt: Say in one sentence what democracy means.
      single: Say in one sentence what democracy means. {context}
      gold: democracy means that the people choose their government.
