"""Monitors: checks that warn of unusual figures or arrivals, and never hold gold.

One that every metric has goes in `figures.py` or `arrivals.py`, and is listed in `run.py`. One for GMV alone goes in
`gmv/monitors.py`, and one for custom metrics alone in `custom/monitors.py`.
"""
