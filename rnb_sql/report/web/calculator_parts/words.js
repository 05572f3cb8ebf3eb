// The words of a text that have a score, found as scorecard/words.py finds them.

const vocabularies = new WeakMap();

// Each as [word, score], the strongest first. The items of a list are on lines of their own.
function countedWords(words, text) {
  if (!vocabularies.has(words)) vocabularies.set(words, [new Map(words.scores), new Map(words.small_letters)]);
  const [scores, smallLetters] = vocabularies.get(words);
  const found = words.separator
    ? text.split(words.separator).map((code) => code.replace(/^ +| +$/g, ""))
    : [...text].map((letter) => smallLetters.get(letter) ?? letter).join("").match(new RegExp(words.pattern, "gu"));
  return [...new Set(found)]
    .filter((word) => scores.has(word))
    .map((word) => [word, scores.get(word)])
    .sort(([, first], [, second]) => Math.abs(second) - Math.abs(first));
}

const wordScore = (words, text) => countedWords(words, text).reduce((sum, [, score]) => sum + score, 0);
