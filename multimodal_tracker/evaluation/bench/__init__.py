"""`mmt bench`: latency, memory and start-up, each case in a process of its own."""
