/// Memory for the arguments of one call. The library copies them before it returns.
final class Arena {
    private var blocks: [UnsafeMutableRawPointer] = []

    deinit { for block in blocks { block.deallocate() } }

    func copy<Element: BitwiseCopyable>(_ elements: some Collection<Element>) -> UnsafePointer<Element> {
        let block = UnsafeMutablePointer<Element>.allocate(capacity: elements.count)
        _ = UnsafeMutableBufferPointer(start: block, count: elements.count).initialize(fromContentsOf: elements)
        blocks.append(block)
        return UnsafePointer(block)
    }

    func text(_ string: String?) throws -> UnsafePointer<CChar>? {
        guard let string else { return nil }
        guard !string.utf8.contains(0) else {
            throw MCPError(invalid: "the text holds a NUL character, at which C would cut it short")
        }
        return copy(string.utf8CString)
    }

    func pairs<Pair: BitwiseCopyable>(
        _ values: [String: String], _ pair: (UnsafePointer<CChar>?, UnsafePointer<CChar>?) -> Pair
    ) throws -> UnsafePointer<Pair> {
        copy(try values.map { pair(try text($0), try text($1)) })
    }
}
