def brevity(response, row):
    return min(1.0, len(row["prompt"]) / len(response))
