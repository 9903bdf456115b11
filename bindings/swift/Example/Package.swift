// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "Example",
    platforms: [.macOS(.v15)],
    dependencies: [.package(name: "mcp-listen", path: "../../..")],
    targets: [.executableTarget(name: "Example", dependencies: [.product(name: "MCPListen", package: "mcp-listen")])]
)
