# The first turn gives a short text, and each turn sets a different task about it.
writing:
  context: "Story: Nora, a baker, found a grey kitten in the snow. She named it Pepper and fed it warm milk."
  turns:
    - prompt: "{context} Suggest one title for the story."
      gold: A Kitten in the Snow
    - prompt: What is the main character's job?
      single: "{context} What is Nora's job?"
      gold: Nora is a baker.
    - prompt: Describe the mood in one word.
      single: "{context} Describe the story's mood in one word."
      gold: Heartwarming.
    - prompt: Write one more sentence to end it, using the animal's name.
      single: "{context} Write one more sentence to end the story, using the kitten's name."
      gold: From that day on, Pepper slept beside the warm oven.
    - prompt: What colour is it?
      single: "{context} What colour is the kitten?"
      gold: The kitten is grey.
roleplay:
  context: You are a clerk at the Maple Hotel. Rooms cost $80, breakfast is at 7 am, the pool is closed and pets are banned.
  turns:
    - prompt: "{context} Greet me in one sentence, naming the hotel."
      gold: Welcome to the Maple Hotel!
    - prompt: How much is a room?
      single: "{context} I am a guest. How much is a room?"
      gold: A room costs $80.
    - prompt: When can I eat in the morning?
      single: "{context} I am a guest. When is breakfast?"
      gold: Breakfast is at 7 am.
    - prompt: Lovely. Can I go for a swim after that?
      single: "{context} I am a guest. Can I use the pool?"
      gold: I am sorry, the pool is closed.
    - prompt: Can my dog stay in my room?
      single: "{context} I am a guest. Can my dog stay in my room?"
      gold: I am sorry, pets are not allowed.
reasoning:
  context: In a race, Ana finished first, Ben second, Cleo third and Dev last.
  turns:
    - prompt: "{context} Who won?"
      gold: Ana won.
    - prompt: How many people raced?
      single: "{context} How many people raced?"
      gold: Four people raced.
    - prompt: Who was the slowest?
      single: "{context} Who was the slowest?"
      gold: Dev was the slowest.
    - prompt: Who finished between Ben and Dev?
      single: "{context} Who finished between Ben and Dev?"
      gold: Cleo finished between them.
    - prompt: Who gets the silver medal?
      single: "{context} Who gets the silver medal?"
      gold: Ben gets the silver medal.
math:
  context: A rectangle is 8 cm long and 3 cm wide.
  turns:
    - prompt: "{context} What is its area?"
      gold: The area is 8 * 3 = 24 square cm.
    - prompt: What is its perimeter?
      single: "{context} What is its perimeter?"
      gold: The perimeter is 2 * (8 + 3) = 22 cm.
    - prompt: How much greater is the length than the width?
      single: "{context} How much greater is the length than the width?"
      gold: It is 8 - 3 = 5 cm greater.
    - prompt: What is half of its length?
      single: "{context} What is half of its length?"
      gold: Half of the length is 8 / 2 = 4 cm.
    - prompt: Is it a square?
      single: "{context} Is it a square?"
      gold: No, its length and width differ.
coding:
  context: In Python, nums = [4, 9, 2, 7].
  turns:
    - prompt: "{context} What is len(nums)?"
      gold: len(nums) is 4.
    - prompt: What is the largest value?
      single: "{context} What is the largest value?"
      gold: The largest value is 9.
    - prompt: What is nums[1]?
      single: "{context} What is nums[1]?"
      gold: nums[1] is 9.
    - prompt: Write one line of code that adds 5 to the end.
      single: "{context} Write one line of code that adds 5 to the end of the list."
      gold: nums.append(5)
    - prompt: Show the original list, without the 5, in ascending order.
      single: "{context} Show the list in ascending order."
      gold: "[2, 4, 7, 9]"
extraction:
  context: "Note: Order 512, two blue lamps for Omar, ships from Leeds to York on 3 May. Total: $46."
  turns:
    - prompt: "{context} Who is the customer?"
      gold: The customer is Omar.
    - prompt: What was bought?
      single: "{context} What was bought?"
      gold: Two blue lamps.
    - prompt: Which city is it going to?
      single: "{context} Which city is the order going to?"
      gold: It is going to York.
    - prompt: Give the order number and total as JSON.
      single: "{context} Give the order number and total as JSON."
      gold: '{"order": 512, "total": 46}'
    - prompt: When does it ship?
      single: "{context} When does the order ship?"
      gold: It ships on 3 May.
stem:
  context: In a test, a bean plant grew 12 cm in sunlight, 5 cm in shade and 1 cm in the dark, over ten days.
  turns:
    - prompt: "{context} Where did it grow most?"
      gold: It grew most in sunlight.
    - prompt: How long did the test last?
      single: "{context} How long did the test last?"
      gold: It lasted ten days.
    - prompt: Name the process by which plants use light.
      single: Name the process by which plants use light.
      gold: Photosynthesis.
    - prompt: How much more did it grow in sunlight than in shade?
      single: "{context} How much more did it grow in sunlight than in shade?"
      gold: It grew 12 - 5 = 7 cm more.
    - prompt: State the conclusion in one sentence.
      single: "{context} State the test's conclusion in one sentence."
      gold: The bean plant grew more when it had more light.
humanities:
  context: "Legend: Queen Ilsa founded Varn in 1210. The town grew rich on salt, until a flood destroyed it in 1350."
  turns:
    - prompt: "{context} Who founded the town?"
      gold: Queen Ilsa founded it.
    - prompt: What made it rich?
      single: "{context} What made the town rich?"
      gold: Salt made it rich.
    - prompt: For how many years did it stand?
      single: "{context} For how many years did the town stand?"
      gold: It stood for 1350 - 1210 = 140 years.
    - prompt: In which century was it founded?
      single: "{context} In which century was the town founded?"
      gold: It was founded in the 13th century.
    - prompt: Sum up the legend in one sentence.
      single: "{context} Sum up the legend in one sentence."
      gold: Queen Ilsa's town of Varn grew rich on salt and was lost to a flood.
