# Each turn changes the previous answer, and the earlier changes still hold.
writing:
  turns:
    - prompt: 'Put this in the past tense: "The boy rides a red bike and sings."'
      gold: The boy rode a red bike and sang.
    - prompt: Change "boy" to "girl".
      single: 'Change "boy" to "girl" in this sentence: "The boy rode a red bike and sang."'
      gold: The girl rode a red bike and sang.
    - prompt: Make the bike green.
      single: 'Rewrite this so that the bike is green: "The girl rode a red bike and sang."'
      gold: The girl rode a green bike and sang.
    - prompt: Start it with "Yesterday".
      single: 'Rewrite this to start with "Yesterday": "The girl rode a green bike and sang."'
      gold: Yesterday the girl rode a green bike and sang.
    - prompt: Now put it in all capital letters.
      single: 'Put this in all capital letters: "Yesterday the girl rode a green bike and sang."'
      gold: YESTERDAY THE GIRL RODE A GREEN BIKE AND SANG.
roleplay:
  context: You are a waiter. In one sentence,
  turns:
    - prompt: "{context} recommend the tomato soup to me."
      gold: I recommend our tomato soup.
    - prompt: Say it again, adding that it costs $6.
      single: "{context} recommend the tomato soup to me and say that it costs $6."
      gold: I recommend our tomato soup, which costs $6.
    - prompt: Again, and call me "Captain".
      single: '{context} call me "Captain", recommend the tomato soup and say that it costs $6.'
      gold: Captain, I recommend our tomato soup, which costs $6.
    - prompt: Again, but it is onion soup today.
      single: '{context} call me "Captain", recommend the onion soup and say that it costs $6.'
      gold: Captain, I recommend our onion soup, which costs $6.
    - prompt: Again, and mention the free bread.
      single: '{context} call me "Captain", recommend the onion soup for $6 and mention the free bread.'
      gold: Captain, I recommend our onion soup, which costs $6 and comes with free bread.
reasoning:
  turns:
    - prompt: "List these from smallest to largest: horse, ant, whale, cat."
      gold: ant, cat, horse, whale
    - prompt: Remove the one that lives in the sea.
      single: "Rewrite this list without the animal that lives in the sea: ant, cat, horse, whale."
      gold: ant, cat, horse
    - prompt: Add elephant at the end.
      single: "Add elephant to the end of this list: ant, cat, horse."
      gold: ant, cat, horse, elephant
    - prompt: Reverse the order.
      single: "Reverse the order of this list: ant, cat, horse, elephant."
      gold: elephant, horse, cat, ant
    - prompt: Make it a numbered list.
      single: "Make this a numbered list, in the same order: elephant, horse, cat, ant."
      gold: "1. elephant\n2. horse\n3. cat\n4. ant"
math:
  turns:
    - prompt: List the odd numbers between 10 and 18.
      gold: 11, 13, 15, 17
    - prompt: Add 1 to each.
      single: "Add 1 to each of these numbers: 11, 13, 15, 17."
      gold: 12, 14, 16, 18
    - prompt: Drop the largest.
      single: "Rewrite this list without its largest number: 12, 14, 16, 18."
      gold: 12, 14, 16
    - prompt: Divide each by 2.
      single: "Divide each of these numbers by 2: 12, 14, 16."
      gold: 6, 7, 8
    - prompt: Write them as English words.
      single: "Write these numbers as English words: 6, 7, 8."
      gold: six, seven, eight
coding:
  turns:
    - prompt: Write an SQL query for the name of everyone in the table users. Give only the query.
      gold: SELECT name FROM users;
    - prompt: Keep only those whose age is at least 18.
      single: Write an SQL query for the name of everyone in the table users whose age is at least 18. Give only the query.
      gold: SELECT name FROM users WHERE age >= 18;
    - prompt: Sort them by name, Z to A.
      single: "Make this query sort by name, Z to A. Give only the query. SELECT name FROM users WHERE age >= 18;"
      gold: SELECT name FROM users WHERE age >= 18 ORDER BY name DESC;
    - prompt: Return just five rows.
      single: "Make this query return just five rows. Give only the query. SELECT name FROM users WHERE age >= 18 ORDER BY name DESC;"
      gold: SELECT name FROM users WHERE age >= 18 ORDER BY name DESC LIMIT 5;
    - prompt: Select the email as well.
      single: "Make this query select email as well. Give only the query. SELECT name FROM users WHERE age >= 18 ORDER BY name DESC LIMIT 5;"
      gold: SELECT name, email FROM users WHERE age >= 18 ORDER BY name DESC LIMIT 5;
extraction:
  turns:
    - prompt: 'List only the fruits in this: "Lena bought pears, carrots, limes, rice and apples, but no milk."'
      gold: pears, limes, apples
    - prompt: Sort them alphabetically.
      single: "Sort these alphabetically: pears, limes, apples."
      gold: apples, limes, pears
    - prompt: Replace limes with mangoes.
      single: "Replace limes with mangoes in this list: apples, limes, pears."
      gold: apples, mangoes, pears
    - prompt: Make each word singular.
      single: "Make each word singular: apples, mangoes, pears."
      gold: apple, mango, pear
    - prompt: Give that as a JSON array.
      single: "Give this list as a JSON array: apple, mango, pear."
      gold: '["apple", "mango", "pear"]'
stem:
  turns:
    - prompt: List the three planets that come right after Venus, going away from the Sun. Names only.
      gold: Earth, Mars, Jupiter
    - prompt: Add Neptune to the end.
      single: "Add Neptune to the end of this list: Earth, Mars, Jupiter."
      gold: Earth, Mars, Jupiter, Neptune
    - prompt: Take out the one we live on.
      single: "Rewrite this list without Earth: Earth, Mars, Jupiter, Neptune."
      gold: Mars, Jupiter, Neptune
    - prompt: Show them as bullet points.
      single: "Show these as bullet points, names only: Mars, Jupiter, Neptune."
      gold: "- Mars\n- Jupiter\n- Neptune"
    - prompt: Keep the bullets, but use all capital letters.
      single: "Show these as bullet points in all capital letters: Mars, Jupiter, Neptune."
      gold: "- MARS\n- JUPITER\n- NEPTUNE"
humanities:
  turns:
    - prompt: "List these by birth, earliest first, names only: Napoleon, Plato, Shakespeare."
      gold: Plato, Shakespeare, Napoleon
    - prompt: Add Picasso at the end.
      single: "Add Picasso to the end of this list: Plato, Shakespeare, Napoleon."
      gold: Plato, Shakespeare, Napoleon, Picasso
    - prompt: Replace Plato with Homer.
      single: "Replace Plato with Homer in this list: Plato, Shakespeare, Napoleon, Picasso."
      gold: Homer, Shakespeare, Napoleon, Picasso
    - prompt: Remove the emperor.
      single: "Rewrite this list without the emperor: Homer, Shakespeare, Napoleon, Picasso."
      gold: Homer, Shakespeare, Picasso
    - prompt: Number them.
      single: "Make this a numbered list, names only: Homer, Shakespeare, Picasso."
      gold: "1. Homer\n2. Shakespeare\n3. Picasso"
