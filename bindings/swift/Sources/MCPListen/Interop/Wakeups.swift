import CMCPListen
import Synchronization

/// Turns the library's wake calls into something to await. Its `user` is a key and not a pointer, so a wake that
/// outlasts its subscription touches nothing. Waking too often is harmless: each waiter looks again.
struct Wakeups {
    private static let expected = Mutex<[UInt: [AsyncStream<Never>.Continuation]]>([:])

    private let key: UInt

    static func attach(to sub: mcp_sub) throws -> Wakeups {
        let key = UInt(truncatingIfNeeded: sub.id)
        let onWake: mcp_wake_fn = { Wakeups(key: UInt(bitPattern: $0)).wake() }
        try checkBare { mcp_sub_set_wake(sub, onWake, UnsafeMutableRawPointer(bitPattern: key), $0) }
        return Wakeups(key: key)
    }

    /// A stream that finishes at the next wake, or when the task that awaits it is cancelled.
    func expect() -> AsyncStream<Never> {
        AsyncStream { waiter in Self.expected.withLock { $0[key, default: []].append(waiter) } }
    }

    func wake() {
        for waiter in Self.expected.withLock({ $0.removeValue(forKey: key) }) ?? [] { waiter.finish() }
    }
}
