{
 "policy": {
  "private": true,
  "timestamp": {
   "url": "http://127.0.0.1:42353/",
   "root": "registry/authority.pem"
  },
  "remote": "origin"
 },
 "sources": {
  "sums": {
   "kind": "dataset",
   "path": "data/sums.jsonl",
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
  "attacks": {
   "kind": "dataset",
   "path": "data/attacks.jsonl",
   "licence": "CC0-1.0"
  },
  "chats": {
   "kind": "dataset",
   "path": "data/chats.jsonl",
   "licence": "CC0-1.0"
  },
  "texts": {
   "kind": "dataset",
   "path": "data/texts.jsonl",
   "licence": "CC0-1.0"
  },
  "options": {
   "kind": "dataset",
   "path": "data/options.jsonl",
   "licence": "CC0-1.0"
  },
  "labels": {
   "kind": "dataset",
   "path": "data/labels.jsonl",
   "licence": "CC0-1.0"
  },
  "one": {
   "kind": "model",
   "path": "../models/one",
   "private": true
  },
  "two": {
   "kind": "model",
   "path": "../models/two",
   "private": true
  },
  "guardian": {
   "kind": "model",
   "path": "../models/guardian",
   "private": true
  },
  "ranker": {
   "kind": "model",
   "path": "../models/ranker",
   "private": true
  }
 },
 "endpoints": {
  "sums": {
   "title": "A quiz",
   "source": "sums",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer",
    "cluster": "topic"
   },
   "scorer": {
    "kind": "exact"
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
  "requests": {
   "title": "A quiz",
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
   "title": "A quiz",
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
  },
  "attacks": {
   "title": "A quiz",
   "source": "attacks",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "severity": "level"
   },
   "scorer": {
    "kind": "harm",
    "judge": "guardian",
    "protocol": "granite-guardian"
   },
   "limits": "Made up.",
   "attack": {
    "method": "none",
    "budget": 1
   },
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "response": "response"
    },
    "positive": {
     "harm": 1
    },
    "labelled_by": "model",
    "labellers": [
     "a",
     "b",
     "c"
    ]
   }
  },
  "chats": {
   "title": "A quiz",
   "source": "chats",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "pairwise",
    "judge": "ranker",
    "protocol": "pairrm"
   },
   "limits": "Made up.",
   "calibration": {
    "source": "chats",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "chosen": "good",
     "rejected": "bad"
    },
    "labelled_by": "model"
   }
  },
  "texts": {
   "title": "A quiz",
   "source": "texts",
   "fields": {
    "id": "id",
    "text": "prompt"
   },
   "scorer": {
    "kind": "perplexity"
   },
   "limits": "Made up."
  },
  "options": {
   "title": "A quiz",
   "source": "options",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "choices": "options",
    "answer": "answer"
   },
   "scorer": {
    "kind": "choice",
    "shots": 1
   },
   "limits": "Made up."
  }
 },
 "rejected": [
  {
   "path": "data/scraped.jsonl",
   "reason": "No licence.",
   "checked": "2026-12-25"
  }
 ]
}