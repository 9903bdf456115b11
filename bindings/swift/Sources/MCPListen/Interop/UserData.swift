/// Carries a value through a callback's `user` pointer, and keeps it alive until the last callback takes it back.
final class UserData<Value: Sendable> {
    private let value: Value

    private init(_ value: Value) { self.value = value }

    /// Unless `start` fails, a last callback must follow.
    static func lend(_ value: Value, to start: (Arena, UnsafeMutableRawPointer, ErrorOut) throws -> Int32) throws {
        let box = Unmanaged.passRetained(UserData(value))
        do {
            try check { try start($0, box.toOpaque(), $1) }
        } catch {
            box.release()
            throw error
        }
    }

    static func borrow(_ user: UnsafeMutableRawPointer?) -> Value {
        Unmanaged<UserData>.fromOpaque(user!).takeUnretainedValue().value
    }

    static func takeBack(_ user: UnsafeMutableRawPointer?) -> Value {
        Unmanaged<UserData>.fromOpaque(user!).takeRetainedValue().value
    }
}
