// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "MCPListen",
    platforms: [.macOS(.v15)],
    products: [.library(name: "MCPListen", targets: ["MCPListen"])],
    targets: [
        .systemLibrary(name: "CMCPListen", pkgConfig: "mcp_listen"),
        .target(name: "MCPListen", dependencies: ["CMCPListen"]),
        .systemLibrary(name: "CHeap", path: "Tests/CHeap"),
        .testTarget(name: "MCPListenTests", dependencies: ["MCPListen", "CHeap"]),
    ]
)
