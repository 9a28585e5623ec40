{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "pending": "Tonight's model.",
   "url": "http://127.0.0.1:34983/v1"
  }
 },
 "endpoints": {
  "quiz": {
   "items": 6
  }
 },
 "rules": [
  {
   "id": "rule",
   "metric": "quiz.accuracy",
   "arm": "new",
   "at_least": 0.2
  }
 ],
 "standing": true
}