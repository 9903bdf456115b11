// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "Example",
    platforms: [.macOS(.v15)],
    dependencies: [.package(name: "MCPListen", path: "..")],
    targets: [.executableTarget(name: "Example", dependencies: ["MCPListen"])]
)
