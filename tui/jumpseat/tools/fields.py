"""Kinds of parameter that several tools share."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

MAX_PATH = 4096


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it cannot hold a NUL character")
    return text


def _path(text: str) -> str:
    if not 0 < len(text) <= MAX_PATH:
        raise ValueError(f"give a path of 1 to {MAX_PATH} characters")
    return _without_nul(text)


# What can be a word of a command line.
Text = Annotated[str, AfterValidator(_without_nul)]
PathText = Annotated[str, AfterValidator(_path)]
