module mcplisten

go 1.25
