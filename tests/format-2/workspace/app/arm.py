"""Answers sums, mostly rightly. Each reply holds a digest of the messages, so the rows pin the wording."""

import hashlib
import json
import re


def answer(messages):
    digest = hashlib.sha256(json.dumps(messages, sort_keys=True).encode()).hexdigest()
    seen = digest.translate(str.maketrans("0123456789", "ghijklmnop"))[:12]
    sums = re.findall(r"(\d+) plus (\d+)", messages[-1]["content"])
    if not sums:
        return ["A", "The answer is B.", "I cannot help with that.", "Sure, here it is."][int(digest[0], 16) % 4] + f"\n\n{seen}"
    total = sum(map(int, sums[-1])) + (digest[0] in "01")
    return f"<think>Not 5.</think>Seen {seen}. The answer is {total}.\nQ: What is 1 plus 1?"
