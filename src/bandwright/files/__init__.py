"""Users' files as frames and sparse rows: tables, svmlight and Vowpal Wabbit text."""

from bandwright.files.formats import FORMATS, open_labelled
from bandwright.files.labelled import LabelledFile

__all__ = ["FORMATS", "LabelledFile", "open_labelled"]
