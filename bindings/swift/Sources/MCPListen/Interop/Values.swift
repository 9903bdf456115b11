// How C's values are read and written.
import CMCPListen
import Foundation

typealias ErrorOut = UnsafeMutablePointer<UnsafeMutablePointer<mcp_error>?>

/// Makes a call, with memory for its arguments, and throws its error if it gives one.
func check(_ call: (Arena, ErrorOut) throws -> Int32) throws {
    try withExtendedLifetime(Arena()) { arena in try checkBare { error in try call(arena, error) } }
}

/// For a call whose arguments need no memory.
func checkBare(_ call: (ErrorOut) throws -> Int32) throws {
    var error: UnsafeMutablePointer<mcp_error>?
    defer { mcp_error_free(error) }
    _ = try call(&error)
    if let error { throw MCPError(error.pointee) }
}

/// The header's enums are `int32_t` in the ABI, but Swift gives their constants a type of their own.
func number(_ constant: some RawRepresentable<some BinaryInteger>) -> Int32 { Int32(constant.rawValue) }

func string(_ pointer: UnsafePointer<CChar>?) -> String? { pointer.map(String.init(cString:)) }

/// A count that the server may leave out, which C says with -1.
func stated(_ count: Int64) -> Int? { count < 0 ? nil : Int(clamping: count) }

func json(_ value: some Encodable) throws -> String { String(decoding: try JSONEncoder().encode(value), as: UTF8.self) }

/// In an option, zero asks for the default, so a time that was given is at least 1 ms.
func milliseconds(_ time: Duration?) -> Int32 {
    guard let time else { return 0 }
    return Int32(min(max(time / .milliseconds(1), 1), Double(Int32.max)).rounded(.up))
}

/// In an option, zero asks for the default, and the C type has no sign.
func limit<Native: BinaryInteger>(_ value: Int?) throws -> Native {
    guard let value else { return 0 }
    guard value > 0 else { throw MCPError(invalid: "a limit must be positive, and \(value) is not") }
    return Native(value)
}

extension Numeric {
    /// C says "none" with zero.
    var unlessZero: Self? { self == 0 ? nil : self }
}
