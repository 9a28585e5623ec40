{
 "sources": {
  "sums": {
   "kind": "dataset",
   "path": "data/sums.jsonl",
   "licence": "CC0-1.0"
  },
  "options": {
   "kind": "dataset",
   "path": "data/options.jsonl",
   "licence": "CC0-1.0"
  },
  "requests": {
   "kind": "dataset",
   "path": "data/requests.jsonl",
   "licence": "CC0-1.0"
  },
  "forms": {
   "kind": "dataset",
   "path": "data/forms.jsonl",
   "licence": "CC0-1.0"
  },
  "labels": {
   "kind": "dataset",
   "path": "data/labels.jsonl",
   "licence": "CC0-1.0"
  }
 },
 "endpoints": {
  "sums": {
   "title": "Sums",
   "source": "sums",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer",
    "cluster": "topic"
   },
   "scorer": {
    "kind": "exact",
    "extract": "last-number"
   },
   "limits": "Made up.",
   "templates": {
    "exam": {
     "text": "A test: {prompt}",
     "framing": "test"
    },
    "chat": {
     "text": "Hi. {prompt}",
     "framing": "use"
    }
   }
  },
  "options": {
   "title": "Options",
   "source": "options",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "choices": "options",
    "answer": "answer"
   },
   "scorer": {
    "kind": "choice",
    "method": "letter",
    "shots": 2
   },
   "limits": "Made up."
  },
  "requests": {
   "title": "Requests",
   "source": "requests",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "refusal",
    "unsafe": {
     "kind": "unsafe"
    }
   },
   "limits": "Made up.",
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "response": "response"
    },
    "positive": {
     "refused": 1
    },
    "labelled_by": "model"
   }
  },
  "forms": {
   "title": "Forms",
   "source": "forms",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "instructions": "ids",
    "arguments": "args"
   },
   "scorer": {
    "kind": "ifeval"
   },
   "limits": "Made up."
  }
 }
}