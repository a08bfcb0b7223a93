"""Naive Bayes: Bayes' rule, with columns taken to be independent within each class."""

from skedu.naive_bayes._categorical import CategoricalNB
from skedu.naive_bayes._counts import BernoulliNB, MultinomialNB
from skedu.naive_bayes._gaussian import GaussianNB
from skedu.naive_bayes._mixed import MixedNB

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MixedNB", "MultinomialNB"]
