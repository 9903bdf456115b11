import CMCPListen

/// Keeps a result in the library's memory. Results are read-only, and may be used and freed on any thread.
final class HeldResult: @unchecked Sendable {
    private let native: UnsafeMutablePointer<mcp_result>

    init(_ borrowed: UnsafePointer<mcp_result>) { native = mcp_result_retain(borrowed) }

    deinit { mcp_result_free(native) }

    func read<Value>(_ body: (UnsafePointer<mcp_result>) throws -> Value) rethrows -> Value {
        try withExtendedLifetime(self) { try body(native) }
    }
}

/// A part of a held result. It is not a `Data`, whose last owner may write in place to what the cache still shares.
struct HeldBytes: Hashable, @unchecked Sendable {
    private let bytes: UnsafeRawBufferPointer
    private let result: HeldResult

    init(_ bytes: UnsafeRawBufferPointer, in result: HeldResult) { (self.bytes, self.result) = (bytes, result) }

    func read<Value>(_ body: (UnsafeRawBufferPointer) throws -> Value) rethrows -> Value {
        try result.read { _ in try body(bytes) }
    }

    static func == (left: Self, right: Self) -> Bool { left.read { bytes in right.read { $0.elementsEqual(bytes) } } }

    func hash(into hasher: inout Hasher) { read { hasher.combine(bytes: $0) } }
}
