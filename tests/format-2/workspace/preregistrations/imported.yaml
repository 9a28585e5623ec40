{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "recorded": "logs"
  }
 },
 "endpoints": {
  "logged": {
   "items": "all"
  },
  "marked": {
   "items": "all"
  },
  "rescored": {
   "items": "all"
  }
 },
 "rules": [
  {
   "id": "rule",
   "metric": "marked.score",
   "arm": "new",
   "at_least": 0.1
  }
 ]
}