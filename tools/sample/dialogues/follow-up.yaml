# Each turn asks about the previous answer, so that an early mistake can travel.
writing:
  turns:
    - prompt: What is the fourth word of "We watched the cold rain fall"?
      gold: The fourth word is "cold".
    - prompt: What is its opposite?
      single: What is the opposite of "cold"?
      gold: The opposite is "hot".
    - prompt: Use that opposite in a short sentence about tea.
      single: Use the word "hot" in a short sentence about tea.
      gold: The tea is hot.
    - prompt: What is the superlative of that word?
      single: What is the superlative of "hot"?
      gold: The superlative is "hottest".
    - prompt: Use the superlative in a short sentence about summer.
      single: Use the word "hottest" in a short sentence about summer.
      gold: It was the hottest day of the summer.
roleplay:
  context: You are a shopkeeper.
  turns:
    - prompt: "{context} Pens cost $3 and books cost $7. I take two pens and three books. What do I owe?"
      gold: You owe $27.
    - prompt: I have a $2 coupon. What do I owe now?
      single: "{context} I owe $27, but I have a $2 coupon. What do I owe now?"
      gold: You now owe $25.
    - prompt: Add a bag for $5. What is the total?
      single: "{context} I owe $25. Add a bag for $5. What is the total?"
      gold: Your total is $30.
    - prompt: I pay with $50. What is my change?
      single: "{context} My total is $30 and I pay with $50. What is my change?"
      gold: Your change is $20.
    - prompt: Thank me in one sentence, and mention my change.
      single: "{context} My change is $20. Thank me for shopping in one sentence, and mention my change."
      gold: Thank you for shopping, and here is your $20 change!
reasoning:
  turns:
    - prompt: Yesterday was Monday. What day is tomorrow?
      gold: Tomorrow is Wednesday.
    - prompt: Which day comes after that one?
      single: Which day comes after Wednesday?
      gold: Thursday comes after Wednesday.
    - prompt: And which day comes after that?
      single: Which day comes after Thursday?
      gold: Friday comes after Thursday.
    - prompt: What is the first letter of that day?
      single: What is the first letter of "Friday"?
      gold: The first letter is F.
    - prompt: Name one animal that starts with that letter.
      single: Name one animal that starts with the letter F.
      gold: Fox.
math:
  turns:
    - prompt: What is 17 + 6 * 4 - 1?
      gold: The result is 40.
    - prompt: Add 10 to that.
      single: What is 40 + 10?
      gold: 40 + 10 = 50.
    - prompt: Divide that by 2.
      single: What is 50 divided by 2?
      gold: 50 / 2 = 25.
    - prompt: What is the square root of that?
      single: What is the square root of 25?
      gold: The square root of 25 is 5.
    - prompt: Multiply that by 3.
      single: What is 5 times 3?
      gold: 5 * 3 = 15.
coding:
  turns:
    - prompt: In Python, x = len("banana"[2:]). What is the value of x?
      gold: x is 4.
    - prompt: Then y = x * 2. What is the value of y?
      single: In Python, x = 4 and y = x * 2. What is the value of y?
      gold: y is 8.
    - prompt: Then z = y + 1. What is the value of z?
      single: In Python, y = 8 and z = y + 1. What is the value of z?
      gold: z is 9.
    - prompt: What does print(z * 10) show?
      single: In Python, z = 9. What does print(z * 10) show?
      gold: It shows 90.
    - prompt: What does str(z) return?
      single: In Python, z = 9. What does str(z) return?
      gold: It returns the string "9".
extraction:
  context: Ada is 31 and lives in Rome. Bo is 45 and lives in Paris. Cy is 38 and lives in Berlin.
  turns:
    - prompt: "{context} Who is the second oldest?"
      gold: Cy is the second oldest.
    - prompt: Where does that person live?
      single: "{context} Where does Cy live?"
      gold: Cy lives in Berlin.
    - prompt: Which country is that in?
      single: Which country is Berlin in?
      gold: Berlin is in Germany.
    - prompt: How old is that person?
      single: "{context} How old is Cy?"
      gold: Cy is 38.
    - prompt: Give that person's name and city as JSON.
      single: "{context} Give Cy's name and city as JSON."
      gold: '{"name": "Cy", "city": "Berlin"}'
stem:
  turns:
    - prompt: Which element comes two places after carbon in the periodic table?
      gold: Oxygen.
    - prompt: What is its chemical symbol?
      single: What is the chemical symbol of oxygen?
      gold: Its symbol is O.
    - prompt: How many protons does it have?
      single: How many protons does an oxygen atom have?
      gold: It has 8 protons.
    - prompt: Is it a solid, a liquid or a gas at room temperature?
      single: Is oxygen a solid, a liquid or a gas at room temperature?
      gold: It is a gas.
    - prompt: Which common compound does it form with hydrogen?
      single: Which common compound does oxygen form with hydrogen?
      gold: It forms water, H2O.
humanities:
  turns:
    - prompt: Which country lies directly west of Spain?
      gold: Portugal.
    - prompt: What is its capital?
      single: What is the capital of Portugal?
      gold: Its capital is Lisbon.
    - prompt: What is the main language there?
      single: What is the main language in Lisbon?
      gold: The main language is Portuguese.
    - prompt: How do you say "thank you" in that language?
      single: How do you say "thank you" in Portuguese?
      gold: You say "obrigado" or "obrigada".
    - prompt: Which river flows through that capital?
      single: Which river flows through Lisbon?
      gold: The Tagus flows through Lisbon.
