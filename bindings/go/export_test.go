package mcplisten

// Registered counts the Go values that are kept alive for the library's callbacks.
func Registered() (count int) {
	for range users.Range {
		count++
	}
	return count
}
