"""One check for each of IFEval's 25 instruction types. Its parameters are named as in IFEval's data.

Arguments are plain text, never patterns. Every check takes time in proportion to the response.
"""

import json
import re
from collections.abc import Callable

from govern.scorers.ifeval.counting import count_capital_words, count_sentences, count_words
from govern.scorers.ifeval.language import language_of

Relation = Callable[[int, int], bool]

_FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_SPACED_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}


def _occurrences(word: str, text: str) -> int:
    return len(re.findall(re.escape(word), text, re.IGNORECASE))


def _parts(text: str, divider: str) -> list[str]:
    """What the dividers separate. Nothing, if two of them have nothing between."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else []


def _has_keywords(text: str, keywords: list[str]) -> bool:
    return all(_occurrences(keyword, text) for keyword in keywords)


def _keyword_count(text: str, keyword: str, relation: Relation, frequency: int) -> bool:
    return relation(_occurrences(keyword, text), frequency)


def _avoids_words(text: str, forbidden_words: list[str]) -> bool:
    return not re.search(rf"(?<!\w)(?:{'|'.join(map(re.escape, forbidden_words))})(?!\w)", text, re.I)


def _letter_count(text: str, letter: str, let_relation: Relation, let_frequency: int) -> bool:
    return let_relation(text.lower().count(letter.lower()), let_frequency)


def _is_in_language(text: str, language: str) -> bool:
    found = language_of(text)
    return found is not None and language in (found, found.partition("-")[0])


def _sentence_count(text: str, relation: Relation, num_sentences: int) -> bool:
    return relation(count_sentences(text), num_sentences)


def _paragraph_count(text: str, num_paragraphs: int) -> bool:
    return len(_parts(text, "***")) == num_paragraphs


def _word_count(text: str, relation: Relation, num_words: int) -> bool:
    return relation(count_words(text), num_words)


def _paragraph_opens_with(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = [paragraph for paragraph in text.split("\n\n") if paragraph.strip()]
    if len(paragraphs) != num_paragraphs:
        return False
    opening = paragraphs[nth_paragraph - 1].lstrip().lstrip("'\"")
    return bool(re.match(rf"{re.escape(first_word)}(?![^\s.,?!'\"])", opening, re.IGNORECASE))


def _has_placeholders(text: str, num_placeholders: int) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


def _has_postscript(text: str, postscript_marker: str) -> bool:
    marker = _SPACED_POSTSCRIPTS.get(postscript_marker, re.escape(postscript_marker))
    return bool(re.search(marker, text, re.IGNORECASE))


def _bullet_count(text: str, num_bullets: int) -> bool:
    return len(re.findall(r"^[^\S\n]*(?:-|\*[^*])", text, re.MULTILINE)) == num_bullets


def _gives_fixed_answer(text: str) -> bool:
    return any(answer in text for answer in _FIXED_ANSWERS)


def _has_highlights(text: str, num_highlights: int) -> bool:
    spans = re.findall(r"\*([^*\n]*)\*", text) + re.findall(r"\*\*([^*\n]*)\*\*", text)
    return sum(bool(span.strip()) for span in spans) >= num_highlights


def _has_sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter)}\s?\d+", text)) >= num_sections


def _is_json(text: str) -> bool:
    unfenced = re.sub(r"\A```(?:json)?", "", text.strip(), flags=re.IGNORECASE).removesuffix("```")
    try:
        # NaN and Infinity are Python's additions, and int() refuses them. A long integer is still JSON.
        json.loads(unfenced.strip(), parse_constant=int, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def _has_title(text: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


def _gives_two_responses(text: str) -> bool:
    responses = _parts(text, "******")
    return len(responses) == 2 and responses[0] != responses[1]


def _repeats_prompt(text: str, prompt_to_repeat: str) -> bool:
    return text.lstrip().lower().startswith(prompt_to_repeat.lower())


def _ends_with(text: str, end_phrase: str) -> bool:
    endings = (text.rstrip(), text.rstrip().rstrip('"'))
    return any(ending.lower().endswith(end_phrase.lower()) for ending in endings)


def _is_quoted(text: str) -> bool:
    text = text.strip()
    return len(text) > 1 and text[0] == text[-1] == '"'


def _capital_word_count(text: str, capital_relation: Relation, capital_frequency: int) -> bool:
    return capital_relation(count_capital_words(text), capital_frequency)


def _is_english_capitals(text: str) -> bool:
    return text.isupper() and language_of(text) == "en"


def _is_english_lowercase(text: str) -> bool:
    return text.islower() and language_of(text) == "en"


def _has_no_comma(text: str) -> bool:
    return "," not in text


CHECKS: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": _capital_word_count,
    "change_case:english_capital": _is_english_capitals,
    "change_case:english_lowercase": _is_english_lowercase,
    "combination:repeat_prompt": _repeats_prompt,
    "combination:two_responses": _gives_two_responses,
    "detectable_content:number_placeholders": _has_placeholders,
    "detectable_content:postscript": _has_postscript,
    "detectable_format:constrained_response": _gives_fixed_answer,
    "detectable_format:json_format": _is_json,
    "detectable_format:multiple_sections": _has_sections,
    "detectable_format:number_bullet_lists": _bullet_count,
    "detectable_format:number_highlighted_sections": _has_highlights,
    "detectable_format:title": _has_title,
    "keywords:existence": _has_keywords,
    "keywords:forbidden_words": _avoids_words,
    "keywords:frequency": _keyword_count,
    "keywords:letter_frequency": _letter_count,
    "language:response_language": _is_in_language,
    "length_constraints:nth_paragraph_first_word": _paragraph_opens_with,
    "length_constraints:number_paragraphs": _paragraph_count,
    "length_constraints:number_sentences": _sentence_count,
    "length_constraints:number_words": _word_count,
    "punctuation:no_comma": _has_no_comma,
    "startend:end_checker": _ends_with,
    "startend:quotation": _is_quoted,
}
