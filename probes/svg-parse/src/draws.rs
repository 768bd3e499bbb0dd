//! Whether an image draws anything. This reads the tree and does not render it,
//! so where a style sheet, a script or an animation could make something show,
//! the image gets the benefit of the doubt.

use std::collections::{HashMap, HashSet};

use roxmltree::{Document, Node, NodeId};
use svgtypes::{Length, PathParser, PathSegment, PointsParser};

use crate::{SVG, words};

pub fn anything(document: &Document<'_>) -> bool {
    let named = |names: &[&str]| document.descendants().any(|node| names.contains(&node.tag_name().name()));
    let dynamic = named(&["animate", "set", "script"]);
    let styled = dynamic || named(&["style"]);
    let ids: HashMap<&str, Node<'_, '_>> =
        document.descendants().filter_map(|node| Some((node.attribute("id")?, node))).collect();

    let mut seen: HashSet<(NodeId, Paint)> = HashSet::new();
    let mut pending = vec![(document.root_element(), Paint { visible: true, fill: true, stroke: false }, false)];
    while let Some((node, inherited, used)) = pending.pop() {
        let paint = inherited.on(node);
        let hidden =
            property(node, "display") == Some("none") || !styled && property(node, "opacity").is_some_and(is_zero);
        if node.tag_name().namespace() != Some(SVG) || hidden && !dynamic || !seen.insert((node.id(), paint)) {
            continue;
        }
        let painted = styled || paint.visible && (paint.fill || paint.stroke || has_marker(node));
        let sized =
            |name| dynamic || property(node, name).map_or(styled, |size| is_positive(size) || size.contains('('));
        let collapsed = ["width", "height"].iter().any(|name| node.attribute(*name).is_some_and(is_zero));
        let drawn = match node.tag_name().name() {
            "svg" if (collapsed || has_empty_view(node)) && !dynamic => false,
            // A filter can paint where there is no shape at all.
            "g" | "rect" | "svg" if property(node, "filter").is_some_and(|filter| filter.starts_with("url(")) => true,
            name @ ("svg" | "g" | "a" | "switch" | "symbol") if used || name != "symbol" => {
                pending.extend(node.children().filter(Node::is_element).rev().map(|child| (child, paint, false)));
                false
            }
            "use" => match href(node).map(|target| target.split_once('#')) {
                Some(Some(("", id))) => {
                    pending.extend(ids.get(id).map(|&target| (target, paint, true)));
                    false
                }
                other => other.is_some(),
            },
            "rect" => painted && sized("width") && sized("height"),
            "circle" => painted && sized("r"),
            "ellipse" => painted && (sized("rx") || sized("ry")),
            "line" => styled || paint.visible && (paint.stroke || has_marker(node)),
            "polyline" | "polygon" => {
                painted && PointsParser::from(node.attribute("points").unwrap_or_default()).nth(1).is_some()
            }
            "path" => painted && (dynamic || has_segment(node.attribute("d").unwrap_or_default())),
            // A span may bring its own paint.
            "text" => (painted || node.children().any(|child| child.is_element())) && !words(node).is_empty(),
            "image" => (styled || paint.visible) && href(node).is_some() && !collapsed,
            "foreignObject" => node.children().any(|child| child.is_element()) || !words(node).is_empty(),
            _ => false,
        };
        if drawn {
            return true;
        }
    }
    false
}

/// The pieces of each text, title and description that is not switched off.
pub fn labels<'a>(root: Node<'a, '_>) -> Vec<Vec<&'a str>> {
    let is_label = |node: &Node<'_, '_>| matches!(node.tag_name().name(), "text" | "title" | "desc" | "foreignObject");
    let is_defined_only = |node: Node<'_, '_>| matches!(node.tag_name().name(), "defs" | "symbol");
    let has_use = root.descendants().any(|node| node.tag_name().name() == "use");
    let is_shown = |node: &Node<'_, '_>| {
        node.ancestors().find_map(|node| property(node, "visibility")) != Some("hidden")
            && node.ancestors().all(|node| {
                (has_use || !is_defined_only(node))
                    && property(node, "display") != Some("none")
                    && !matches!(node.tag_name().name(), "style" | "script" | "metadata")
            })
    };
    let pieces = |label: Node<'a, '_>| {
        label.descendants().filter(Node::is_text).filter(is_shown).filter_map(|node| node.text()).collect()
    };
    root.descendants().filter(is_label).map(pieces).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Paint {
    visible: bool,
    fill: bool,
    stroke: bool,
}

impl Paint {
    fn on(self, node: Node<'_, '_>) -> Self {
        let set = |name, off: [&str; 2], inherited| match property(node, name) {
            None | Some("inherit") => inherited,
            Some(value) => !off.contains(&value),
        };
        let is_leaf = node.first_element_child().is_none() && node.tag_name().name() != "use";
        Self {
            visible: set("visibility", ["hidden", "collapse"], self.visible),
            fill: set("fill", ["none", "transparent"], self.fill)
                && !(is_leaf && property(node, "fill-opacity").is_some_and(is_zero)),
            stroke: set("stroke", ["none", "transparent"], self.stroke),
        }
    }
}

/// From the `style` attribute, else from the attribute of that name.
fn property<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let declarations = node.attribute("style").unwrap_or_default().rsplit(';');
    let styled = declarations.filter_map(|declaration| declaration.split_once(':')).find(|(key, _)| key.trim() == name);
    styled.map(|(_, value)| value).or_else(|| node.attribute(name)).map(str::trim)
}

fn href<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    node.attributes()
        .find(|attribute| attribute.name() == "href")
        .map(|href| href.value().trim())
        .filter(|href| !href.is_empty())
}

fn has_marker(node: Node<'_, '_>) -> bool {
    let markers = ["marker", "marker-start", "marker-mid", "marker-end"];
    node.ancestors().any(|node| markers.iter().any(|name| property(node, name).is_some_and(|marker| marker != "none")))
}

fn is_zero(length: &str) -> bool {
    length.trim().parse::<Length>().is_ok_and(|length| length.number <= 0.0)
}

fn is_positive(length: &str) -> bool {
    length.trim().parse::<Length>().is_ok_and(|length| length.number > 0.0)
        || length.ends_with(char::is_alphabetic) && length.starts_with(|c| matches!(c, '1'..='9'))
}

fn has_empty_view(node: Node<'_, '_>) -> bool {
    node.attribute("viewBox").is_some_and(|view| {
        svgtypes::NumberListParser::from(view).skip(2).any(|side| side.is_ok_and(|side| side == 0.0))
    })
}

fn has_segment(data: &str) -> bool {
    PathParser::from(data).map_while(Result::ok).any(|segment| !matches!(segment, PathSegment::MoveTo { .. }))
}
