"""The compiled pass that turns ticks into observations, for samples and live play alike.

It walks the ticks once, in order, so an observation cannot hold its future. Features are written in the order of
`samples.layout`.
"""
