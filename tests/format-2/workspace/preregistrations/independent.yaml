{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "url": "http://127.0.0.1:34983/v1",
   "name": "good"
  }
 },
 "endpoints": {
  "quiz": {
   "items": 8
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