def score(doc, results):
    is_right = results[0].strip() == doc["answer"]
    return {"exact_match": float(is_right), "miss": float(not is_right)}
