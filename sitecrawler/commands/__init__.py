"""Our Scrapy commands, one in each module, which Scrapy finds through COMMANDS_MODULE.

`crawl` and `runspider` extend Scrapy's own. The others work on a stored crawl, and `sitecrawler`
runs them without Scrapy. Their base classes are in `sitecrawler.cli`. Scrapy imports every module
here at each start, so a command imports its heavy parts only when it runs.
"""
