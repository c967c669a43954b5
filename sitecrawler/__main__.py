"""`python -m sitecrawler`."""

from sitecrawler.cli import main

main()
