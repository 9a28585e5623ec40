{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "arms": {
  "new": {
   "trivial": "echo"
  }
 },
 "endpoints": {
  "forms": {
   "items": 4
  }
 },
 "rules": [
  {
   "id": "rule",
   "metric": "forms.prompt_loose",
   "arm": "new",
   "at_least": 0.1
  }
 ]
}