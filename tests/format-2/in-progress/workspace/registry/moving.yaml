{
 "sources": {
  "mover": {
   "kind": "model",
   "url": "http://127.0.0.1:34983/v1",
   "name": "judge"
  }
 }
}