module trivet/examples/go

go 1.19
