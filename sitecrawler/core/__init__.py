"""Joins the frontier and the stages to Scrapy's engine."""
