"""Makes one file's outcome permanent, whatever crashes.

`transaction` checks for `duplicates`, then writes the table, the DLQ and the load log. The warehouse's commit decides
whether the load happened. Bronze is written just before that commit, and `archive` moves the file just after it. So an
intent record in the state store describes the load in flight, and `recovery` finishes or rolls back an interrupted one.
`group` commits several of a feed's files at once.
"""
