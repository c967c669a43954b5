# scrapyd-deploy builds its egg through this file, and writes one of its own if there is none.
from setuptools import setup

setup()
