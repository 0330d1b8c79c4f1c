"""Reads a page as a person sees it."""

import json

from bs4 import BeautifulSoup


def page_of(study, path="", **params):
    return BeautifulSoup(study.html(path, **params), "html.parser")


def follow(study, link):
    reply = study.http.get(link["href"])
    assert reply.status_code == 200, link["href"]
    return BeautifulSoup(reply.text, "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def listed(page):
    """How many interactions, negotiations or sentences the page says that it lists."""
    return int(words(page.select_one("#total")).split()[0].replace(",", ""))


def figure(page, key):
    return json.loads(page.select_one(f"#{key} script").string)
