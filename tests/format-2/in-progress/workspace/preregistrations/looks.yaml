{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "python": "app/arm.py:answer"
  }
 },
 "endpoints": {
  "sums": {
   "items": "all"
  }
 },
 "rules": [
  {
   "id": "floor",
   "metric": "sums.accuracy",
   "arm": "new",
   "at_least": 0.45
  }
 ],
 "looks": 3
}