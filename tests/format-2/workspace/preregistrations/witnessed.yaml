{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": "witness",
 "format": 2,
 "arms": {
  "new": {
   "url": "http://127.0.0.1:34983/v1",
   "name": "good",
   "request": {
    "user": "tester"
   }
  }
 },
 "endpoints": {
  "quiz": {
   "items": 8
  }
 },
 "rules": [
  {
   "id": "floor",
   "metric": "quiz.accuracy",
   "arm": "new",
   "at_least": 0.3
  }
 ],
 "attempts": 2
}