{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "pending": "The next model."
  }
 },
 "endpoints": {
  "quiz": {
   "items": "all"
  }
 },
 "rules": [
  {
   "id": "rule",
   "metric": "quiz.accuracy",
   "arm": "new",
   "at_least": 0.2
  }
 ]
}