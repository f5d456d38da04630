"""Finds what an answer claims about jobs and memory, in English or Chinese. It calls no model."""

import re
from typing import Literal, NamedTuple

Kind = Literal["promise", "stopped", "done"]
"""Something will happen later; a job was cancelled or paused; the request was carried out."""

MAX_READ_CHARS = 20_000
MAX_SENTENCE_CHARS = 500

_HAN = "[\u4e00-\u9fff]"
_QUOTED = (
    r"(?ms)```.*?(?:```|\Z)|^[ \t]*>[^\n]*|`[^`\n]*`|\"[^\"\n]*\"|“[^“”]*”"
    r"|「[^「」]*」|『[^『』]*』|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w))*['’](?!\w)"
)
_SENTENCE_END = r"(?<=[.!?;])\s+|(?<=[。！？；\n])"
_CLAUSE_END = r", (?=but |and |so |ok|is that|does that|anything)| but | [—–-] |—|，"
_PLEASANTRY = (
    r"no (?:problem|worries)|(?:don't|do not|won't|not to|never) (?:worry|forget|miss)"
    r"|没问题|不用担心|别担心|别忘|不要忘|不会忘|不客气"
)
_NEGATION = (
    r"\b(?:not|no|never|nothing|cannot|unable|sorry|fail\w*|refus\w+|declin\w+|unfortunately)\b"
    r"|n't\b|没|未|无法|不[会能了再是行]|失败|抱歉|拒绝"
)
_QUESTION = r"[?？]|吗|要不要|是否"
_OFFER = (
    r"\bif you(?:'d| would)? (?:like|want|wish|prefer|tell|give|confirm|say|agree|need)"
    r"|\b(?:once|when|after) you (?:tell|give|confirm|say|choose|pick)"
    r"|\b(?:tell me|let me know|give me|say|confirm)\b.*\b(?:and|then) i\b|\bfor example\b"
    r"|(?:如果|要是|若)[你您]?(?:需要|愿意|想|希望|同意)|如有?需|需要的话|告诉我|确认后|例如|比如"
)
_REPORTED = r"\b(?:said|says|wrote|writes)\b|[他她它]们?说|写道"

_DAYS = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_UNITS = "(?:second|minute|min|hour|day|weekday|week|month|morning|afternoon|evening|night)s?"
_LATER = (
    rf"\b(?:tomorrow|tonight|later(?! in| on in)|daily|hourly|weekly|nightly|{_DAYS}s?|at noon"
    rf"|(?:in|every|each|next|this) (?:[\w-]+ ){{0,3}}{_UNITS}|at \d+(?::\d\d| ?[ap]m))\b"
)
_LATER_ZH = (
    r"明[天早晚]|后天|今晚|稍后|晚点|到时|届时|每[天日周晚月隔小个\d]|下个?[周月]|(?:周|星期)[一二三四五六日天]"
    r"|(?:分钟|小时|天)[之以]?后|[\d一二两三四五六七八九十]点(?![建意看])|\d:\d\d"
)
_I_WILL = r"\bi(?:'ll| will| shall|(?:'m| am) going to) (?:(?:\w+ly|also|then|be sure to) )?"
_WORK = "check|send|run|look|tell|message|report|update|write|try|retry|do|summari[sz]e|follow up"
_JOB = r"(?:reminder|job|alarm|schedule)s?"
_I_HAVE = r"\bi(?:'ve| have)? (?:just |now |successfully )?"
_STOPPED = "(?:cancell?ed|paused|stopped|deleted|removed|turned off|disabled)"
_I_WILL_ZH = r"(?:我(?:们)?[^，。你您他她它]{0,14}?(?:会(?!议)|将)|^(?:到时候?|届时)?会)"

_PATTERNS: dict[Kind, tuple[str, ...]] = {
    "promise": (
        rf"{_I_WILL}(?:(?:remind|notify|ping|alert|nudge|wake) you|let you know|keep you posted)",
        rf"{_I_WILL}(?:check (?:\w+ )?(?:back|again)|keep (?:an eye|checking|watching|monitoring))",
        rf"(?:{_I_WILL}|^will )(?:remind|{_WORK})\b.*{_LATER}",
        rf"{_LATER}.*{_I_WILL}(?:{_WORK})\b",
        r"\byou(?:'ll| will) (?:be (?:reminded|notified)|(?:get|receive) an? (?:\w+ )?reminder)",
        rf"{_I_HAVE}(?:scheduled\b|(?:set|set up|created|added) (?:an?|the|your) (?:\w+ )?{_JOB})",
        rf"\b{_JOB} (?:is |has been )?(?:now )?(?:set|scheduled|created)(?: for| at|\W*$)",
        rf"{_I_WILL_ZH}.{{0,40}}(?:提醒[你您]|通知[你您]|叫醒?[你您]|再次?(?:检查|查看)|持续(?:关注|监控))",
        rf"^(?=.*(?:{_LATER_ZH})).*?{_I_WILL_ZH}.{{0,40}}"
        r"(?:提醒|检查|查看|发|运行|执行|告诉|汇报|整理|写|试)",
        rf"^(?:好的?|我)?(?:{_LATER_ZH})[^可能]{{0,14}}(?:提醒|通知|叫)[你您]",
        r"已经?[为帮给]?[你您]?(?:设置|设定|设好|创建|添加|安排).*(?:提醒|定时|闹钟)",
        r"(?:提醒|定时任务|闹钟)(?:已经?(?:设|创建|添加|安排)|设置?好了)",
    ),
    "stopped": (
        rf"{_I_HAVE}{_STOPPED}\b|^{_STOPPED}\b|\b(?:has been|have been|is now) {_STOPPED}\b",
        r"已经?[为帮给]?[你您]?(?:[把将].{0,40})?(?:取消|暂停|停止|删除|关闭)|(?:取消|暂停|删除|[删关停]掉)了",
    ),
    "done": (
        r"^\W*(?:all |it's |that's |you're all )?(?:done|set|scheduled|updated|changed|moved)\b",
        rf"{_I_HAVE}(?:changed|moved|updated|resumed|rescheduled|approved|rejected)\b",
        r"搞定|[设排改办弄]置?好了|^好了|已经?[为帮给]?[你您]?(?:完成|设|安排|修?改|更新|恢复|批准)",
    ),
}

_MEMORY = {
    "remember": (
        rf"{_I_WILL}(?:remember(?! to )|keep (?:\w+ ){{1,4}}in mind|(?:keep|bear) in mind)",
        rf"(?:{_I_HAVE}|^)(?:saved|stored|added|noted|committed)\b.*\b(?:to|in) (?:my )?memory",
        rf"{_I_HAVE}(?:memori[sz]ed|made a note of (?:that|it|this|your))\b",
        r"(?:^\W*|我|已经?)(?:都|已经?|[帮为替][你您])*记[住下]来?了|已经?记[住下]|我?会(?:一直)?(?:记住|牢记)",
    ),
    "forget": (
        rf"{_I_WILL}forget\b|\bi(?:'ve| have) (?:now )?forgotten (?:that|it|this|about|your)\b",
        rf"(?:{_I_HAVE}|^)(?:removed|deleted|erased)\b.*\bfrom (?:my )?memory|^\W*forgotten\b",
        r"已经?[为帮]?[你您]?(?:[把将].{0,30})?忘[记掉]|我会忘[记掉]|从记忆[中里]?(?:删|移除|清除)",
    ),
}
"""By the tool that would make each true."""

_FILLER = (
    r"\b(?:an?|the|to|of|for|and|or|at|in|on|it|its|is|are|be|that|this|about|when|if|as|so|then"
    r"|i|me|my|you|your|ll|ve|will|have|has|been|now|please|ok|okay|sure|yes|again|soon|every"
    r"|remind\w*|notify|tell|let|know|set|scheduled?|job|done|finish\w*|ends?|[ap]m"
    r"|cancel\w*|paused?|stop\w*|deleted?|removed?|\d\w*)\b"
    r"|提醒|通知|告诉|记得|取消|暂停|删除|设置|任务|已经|准时|完成|[上中下]午|[早晚]上"
    r"|[我你您会将在的了请帮给好是去要把已为候吧]"
)
_REQUEST = rf"\bremind me\b|提醒我|{_LATER}|{_LATER_ZH}"


class Claim(NamedTuple):
    kind: Kind
    sentence: str


def claims(text: str) -> list[Claim]:
    """Questions, offers, negations and quotations claim nothing."""
    found = []
    for sentence in _sentences(text):
        if re.search(f"{_OFFER}|{_REPORTED}", sentence):
            continue
        clauses = [part.strip() for part in re.split(_CLAUSE_END, sentence)]
        for kind, patterns in _PATTERNS.items():
            if any(_asserts(clause, pattern) for clause in clauses for pattern in patterns):
                found.append(Claim(kind, sentence))
    return found


def memory_claims(text: str) -> set[str]:
    """Which of "remember" and "forget" the text says is done, or will be."""
    own = (each for each in _sentences(text) if not re.search(f"{_OFFER}|{_REPORTED}", each))
    clauses = [part.strip() for sentence in own for part in re.split(_CLAUSE_END, sentence)]
    return {
        tool
        for tool, patterns in _MEMORY.items()
        if any(_asserts(clause, pattern) for clause in clauses for pattern in patterns)
    }


def hedges(text: str) -> bool:
    """Whether the text asks, offers or denies anything, as an answer that admits a failure does."""
    return any(re.search(f"{_QUESTION}|{_OFFER}|{_NEGATION}", each) for each in _sentences(text))


def asks_for_later(message: str) -> bool:
    return bool(re.search(_REQUEST, message[:MAX_READ_CHARS].lower()))


def topic(text: str) -> set[str]:
    """The words that say what a text is about: English stems, and pairs of Chinese characters."""
    rest = re.sub(f"{_LATER}|{_LATER_ZH}|{_FILLER}", " ", text[:MAX_SENTENCE_CHARS].lower())
    stems = {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", w) for w in re.findall("[a-z]{2,}", rest)}
    return stems | set(re.findall(f"(?=({_HAN}{{2}}))", rest))


def hours_named(sentence: str) -> set[int]:
    """On a twelve-hour clock."""
    return {
        int(hour) % 12 for hour in re.findall(r"(?<![\d:])(\d\d?)(?::\d\d| ?[ap]m|点)", sentence)
    }


def names_tomorrow(sentence: str) -> bool:
    return bool(re.search("tomorrow|明[天早晚]", sentence))


def is_chinese(text: str) -> bool:
    """Names and paths in a Chinese sentence are often in English, so words are counted."""
    start = text[:MAX_READ_CHARS]
    return len(re.findall(_HAN, start)) > len(re.findall("[A-Za-z]+", start))


def _sentences(text: str) -> list[str]:
    own = re.sub(_QUOTED, " ", text[-MAX_READ_CHARS:]).lower().replace("’", "'").replace("*", "")
    parts = re.split(_SENTENCE_END, re.sub(_PLEASANTRY, "", own))
    return [part.strip()[:MAX_SENTENCE_CHARS] for part in parts if part.strip()]


def _asserts(clause: str, pattern: str) -> bool:
    """A negation counts up to the claim's start: "I'll remind you not to" is still a promise."""
    match = re.search(pattern, clause)
    if match is None or re.search(_QUESTION, clause):
        return False
    # A Chinese negation comes inside the phrase, before its verb.
    end = match.end() if is_chinese(clause) else match.start()
    return not re.search(_NEGATION, clause[:end])
