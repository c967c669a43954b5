"""Follows the controls that lead to pages by no link, and says which were left unused.

A URL that is read from a control is a *guess*. It becomes one more link of its page, so it passes
the same gate and budgets. But it is no broken link if it fails, and it is not requested if it may
act, since sites keep such URLs behind buttons just so that crawlers leave them alone.

| Job                                                | File             |
|----------------------------------------------------|------------------|
| Go through a page's controls, in the process pool  | scan             |
| Read one control, and what its words say           | elements, labels |
| Tell which guesses may act                         | guesses          |
| Limit the work on one page                         | budget           |
| Read the URL out of an event handler               | handlers         |
| Make the URLs of a GET form's choices              | forms            |
| Find an ASP.NET page's pagers                      | postbacks        |
| Queue a pager's next page, and check what came     | paging           |
| Recognize "load more" and a script's "next"        | buttons          |
| Queue the guesses, and count the unused controls   | plugin           |
"""

from sitecrawler.config.feature import Feature

UNUSED = "unused control "  # + a reason: the name of the note that has an example

FEATURE = Feature(
    plugin=f"{__name__}.plugin.ControlsPlugin",
    reporter=f"{__name__}.report.ControlsReporter",
    was_on=lambda notes: any(name.startswith(UNUSED) for name in notes),
)
