//! The table of dialects: where each program keeps its servers, and what it does differently from the others.
//!
//! A file's path tells which program it belongs to. A section of servers that this program does not have, and any
//! section of a file with an unknown name, is read as the first dialect of the table that has it. Keys that mean the
//! same wherever they occur are not in the table: `entry` and `oauth` accept them in every dialect.

use std::path::Path;

/// The keys that lead from the top of a file to a value.
pub type Keys = &'static [&'static str];

/// How a program's files are recognized.
pub enum File {
    /// Any file in a folder of this name, which is at the root of a project or in the home folder.
    InFolder(&'static str),
    /// A file of this name at the root of a project.
    AtRoot(&'static str),
    /// A file whose path ends so. It belongs to no project.
    Elsewhere(&'static str),
}

/// An object that holds servers, with their names as keys.
pub enum Section {
    /// It holds nothing else.
    Own(Keys),
    /// Other settings share it, so only what looks like a server counts.
    Shared(Keys),
    /// The whole file, if it has no other section. Only in the program's own files.
    TopLevel,
    /// `projects.FOLDER.mcpServers`. Only in the program's own files.
    PerProject,
}

/// A way to write a variable.
#[derive(PartialEq)]
pub enum Syntax {
    /// `${NAME}`, `${env:NAME}`, `${input:id}`, `${workspaceFolder}` and the like.
    DollarBraces,
    /// `${file:path}`
    DollarFile,
    /// `$NAME`
    Dollar,
    /// `{env:NAME}` and `{file:path}`
    Braces,
}

/// A folder for which a program has a variable of its own.
pub enum Folder {
    Workspace,
    /// The file's folder, if this manifest in it shows that it is a plugin's.
    Plugin(&'static str),
}

pub struct Dialect {
    pub files: &'static [File],
    pub sections: &'static [Section],
    pub syntax: &'static [Syntax],
    pub folder_variables: &'static [(&'static str, Folder)],
    /// Whether a command also finds those in its environment.
    pub exports_folder_variables: bool,
    pub env_key: &'static str,
    pub headers_key: &'static str,
    /// Whether `env_vars`, `env_http_headers` and `bearer_token_env_var` name variables of the host's.
    pub has_variable_keys: bool,
    /// Whether an entry's PATH is added to the end of the host's, instead of replacing it.
    pub appends_path: bool,
    /// Where a relative `cwd` starts when no workspace is known: the file's folder, or the host's working directory.
    pub relative_to_file: bool,
    /// Whether a URL without a type is an HTTP+SSE server's.
    pub defaults_to_sse: bool,
    /// Lists of names: only those on the first are enabled, unless it is empty, and none of those on the second.
    pub allowed_and_excluded: Option<(Keys, Keys)>,
}

const MCP_SERVERS: Section = Section::Own(&["mcpServers"]);

const COMMON: Dialect = Dialect {
    files: &[],
    sections: &[MCP_SERVERS],
    syntax: &[Syntax::DollarBraces],
    folder_variables: &[],
    exports_folder_variables: false,
    env_key: "env",
    headers_key: "headers",
    has_variable_keys: false,
    appends_path: false,
    relative_to_file: true,
    defaults_to_sse: false,
    allowed_and_excluded: None,
};

pub static DIALECTS: [Dialect; 9] = [
    // Cursor (cursor.com/docs/mcp), Claude Desktop, and any program that is not named below.
    Dialect { files: &[File::InFolder(".cursor")], ..COMMON },
    // VS Code: mcp.json, settings.json and *.code-workspace. For PATH, see `startNodeMpc` in its extHostMcpNode.ts.
    Dialect {
        files: &[File::InFolder(".vscode")],
        sections: &[
            Section::Own(&["servers"]),
            Section::Own(&["mcp", "servers"]),
            Section::Own(&["mcp.servers"]),
            Section::Own(&["settings", "mcp", "servers"]),
            Section::Own(&["settings", "mcp.servers"]),
        ],
        appends_path: true,
        ..COMMON
    },
    // Claude Code (code.claude.com/docs/en/mcp). Its plugins put their servers at the top level of .mcp.json.
    Dialect {
        files: &[File::AtRoot(".mcp.json"), File::Elsewhere(".claude.json")],
        sections: &[MCP_SERVERS, Section::PerProject, Section::TopLevel],
        folder_variables: &[
            ("CLAUDE_PROJECT_DIR", Folder::Workspace),
            ("CLAUDE_PLUGIN_ROOT", Folder::Plugin(".claude-plugin")),
        ],
        exports_folder_variables: true,
        ..COMMON
    },
    // Gemini CLI: its docs/tools/mcp-server.md and envVarResolver.ts.
    Dialect {
        files: &[
            File::InFolder(".gemini"),
            File::Elsewhere("gemini-cli/settings.json"),
            File::Elsewhere("GeminiCli/settings.json"),
            File::Elsewhere("gemini-extension.json"),
        ],
        syntax: &[Syntax::DollarBraces, Syntax::Dollar],
        folder_variables: &[
            ("workspacePath", Folder::Workspace),
            ("extensionPath", Folder::Plugin("gemini-extension.json")),
        ],
        relative_to_file: false,
        allowed_and_excluded: Some((&["mcp", "allowed"], &["mcp", "excluded"])),
        ..COMMON
    },
    // Windsurf.
    Dialect {
        files: &[File::Elsewhere("mcp_config.json")],
        syntax: &[Syntax::DollarBraces, Syntax::DollarFile],
        ..COMMON
    },
    // Cline: its services/mcp/schemas.ts.
    Dialect { files: &[File::Elsewhere("cline_mcp_settings.json")], defaults_to_sse: true, ..COMMON },
    // Zed: `ContextServerSettingsContent` in its settings_content crate.
    Dialect {
        files: &[File::InFolder(".zed")],
        sections: &[Section::Own(&["context_servers"])],
        syntax: &[],
        ..COMMON
    },
    // opencode: its config/mcp.ts and config/variable.ts. Version 2 of the format has `mcp.servers`.
    Dialect {
        files: &[File::InFolder(".opencode"), File::AtRoot("opencode.json"), File::AtRoot("opencode.jsonc")],
        sections: &[Section::Shared(&["mcp"]), Section::Own(&["mcp", "servers"])],
        syntax: &[Syntax::Braces],
        env_key: "environment",
        relative_to_file: false,
        ..COMMON
    },
    // Codex: `RawMcpServerConfig` in its mcp_types.rs.
    Dialect {
        files: &[File::InFolder(".codex")],
        sections: &[Section::Own(&["mcp_servers"])],
        syntax: &[],
        headers_key: "http_headers",
        has_variable_keys: true,
        relative_to_file: false,
        ..COMMON
    },
];

impl File {
    /// `path` is absolute.
    pub fn matches(&self, path: &Path) -> bool {
        match self {
            Self::InFolder(name) => path.parent().is_some_and(|folder| folder.ends_with(name)),
            Self::AtRoot(end) | Self::Elsewhere(end) => path.ends_with(end),
        }
    }
}

impl Dialect {
    pub fn owns(&self, path: &Path) -> bool {
        self.files.iter().any(|file| file.matches(path))
    }
}
