module trivet/examples/orchestrator/load

go 1.19
