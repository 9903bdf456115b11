// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "bench-swift",
    dependencies: [.package(name: "MCPListen", path: "../../..")],
    targets: [.executableTarget(name: "bench-swift", dependencies: ["MCPListen"])]
)
