//! The forms of a call's `source`.

use percent_encoding::percent_decode_str;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModuleSource {
    /// `./x` or `../x`, with forward slashes.
    Relative(String),
    /// A path that engines link to if it is a folder: an absolute one, a `file://` URL, or (up to 0.11) a bare name.
    /// Otherwise it is an archive, or an address such as `github.com/a/b/c`.
    FolderIfAny(String),
    Remote,
}

impl ModuleSource {
    pub fn of(source: &str) -> Self {
        let source = source.replace('\\', "/");
        if source.starts_with("./") || source.starts_with("../") || source == "." || source == ".." {
            return Self::Relative(source);
        }
        let forced = source.strip_prefix("file::");
        let address = forced.unwrap_or(&source);
        let path = address.split('?').next().unwrap_or_default();
        if let Some(url) = path.strip_prefix("file:") {
            let url = url.strip_prefix("//localhost").or(url.strip_prefix("//")).unwrap_or(url);
            return Self::FolderIfAny(percent_decode_str(url).decode_utf8_lossy().into_owned());
        }
        let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
        let is_in_registry = forced.is_none() && !is_absolute && path.split('/').count() == 3;
        if is_in_registry || path.contains("::") || path.contains("://") {
            return Self::Remote;
        }
        Self::FolderIfAny(path.to_owned())
    }

    /// The `ref` of a git source.
    pub fn revision(source: &str) -> Option<&str> {
        source.split_once('?')?.1.split('&').find_map(|parameter| parameter.strip_prefix("ref="))
    }
}

#[cfg(test)]
mod tests {
    use super::ModuleSource::{self, FolderIfAny, Relative, Remote};

    #[test]
    fn only_what_engines_link_to_is_a_folder() {
        for (source, expected) in [
            ("..\\m", Relative("../m".into())),
            ("/srv/m", FolderIfAny("/srv/m".into())),
            ("file:///srv/my%20modules//m", FolderIfAny("/srv/my modules//m".into())),
            ("file::/srv/m", FolderIfAny("/srv/m".into())),
            ("file::file:///srv/m?x=1", FolderIfAny("/srv/m".into())),
            ("git::file:///srv/m", Remote),
            ("https://example.com/m.zip", Remote),
            ("acme/vpc/aws", Remote),
        ] {
            assert_eq!(ModuleSource::of(source), expected, "{source}");
        }
    }
}
