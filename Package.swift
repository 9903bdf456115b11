// swift-tools-version: 6.0
// The Swift binding. SwiftPM looks for this file only at the root of a repository.
import PackageDescription

let package = Package(
    name: "MCPListen",
    platforms: [.macOS(.v15)],
    products: [.library(name: "MCPListen", targets: ["MCPListen"])],
    targets: [
        .systemLibrary(name: "CMCPListen", path: "bindings/swift/Sources/CMCPListen", pkgConfig: "mcp_listen"),
        .target(name: "MCPListen", dependencies: ["CMCPListen"], path: "bindings/swift/Sources/MCPListen"),
        .systemLibrary(name: "CHeap", path: "bindings/swift/Tests/CHeap"),
        .testTarget(
            name: "MCPListenTests", dependencies: ["MCPListen", "CHeap"], path: "bindings/swift/Tests/MCPListenTests"),
    ]
)
