use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A label selector. It is applied here, and not by the API server, so that it works on a snapshot too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Requirement {
    key: String,
    /// With none, any value does.
    values: Option<Vec<String>>,
    is_negated: bool,
    /// The value is a number, which must be greater (true) or less (false) than the first of `values`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    is_greater: Option<bool>,
}

impl Selector {
    /// From the API's `matchLabels` and `matchExpressions`.
    pub fn of(selector: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let labels = selector["matchLabels"].as_object().into_iter().flatten();
        let labels = labels.map(|(key, value)| Self::expression(key, "In", vec![text(value)]));
        let expressions = selector["matchExpressions"].as_array().into_iter().flatten().map(|found| {
            let values = found["values"].as_array().into_iter().flatten().map(text).collect();
            Self::expression(&text(&found["key"]), &text(&found["operator"]), values)
        });
        Self::all(labels.chain(expressions))
    }

    pub fn expression(key: &str, operator: &str, values: Vec<String>) -> Self {
        Self(vec![Requirement {
            key: key.into(),
            values: match operator {
                "Exists" | "DoesNotExist" => None,
                "In" | "NotIn" | "Gt" | "Lt" => Some(values),
                // The API server refuses it, so it must not seem to fit a Node.
                _ => Some(Vec::new()),
            },
            is_negated: matches!(operator, "NotIn" | "DoesNotExist"),
            is_greater: matches!(operator, "Gt" | "Lt").then(|| operator == "Gt"),
        }])
    }

    pub fn all(selectors: impl Iterator<Item = Self>) -> Self {
        Self(selectors.flat_map(|selector| selector.0).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|Requirement { key, values, is_negated, is_greater }| {
            let order = |value: &str| Some(value.parse::<i64>().ok()?.cmp(&values.as_ref()?.first()?.parse().ok()?));
            let holds = |value: &str| match is_greater {
                Some(is_greater) => order(value).is_some_and(|order| order.is_ne() && order.is_gt() == *is_greater),
                None => values.as_ref().is_none_or(|values| values.iter().any(|listed| listed == value)),
            };
            label(key).is_some_and(holds) != *is_negated
        })
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        static TERM: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
            Regex::new(
                r"^\s*(?:!\s*([\w./-]+)|([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?)\s*(,|$)",
            )
        });
        let mut requirements = Vec::new();
        loop {
            let term = TERM.as_ref().ok().and_then(|term| term.captures(text));
            let term = term.ok_or("expected a label selector, such as pool=gpu or 'zone in (a,b),!spot'")?;
            let either = |a, b| term.get(a).or(term.get(b)).map(|found| found.as_str());
            requirements.push(Requirement {
                key: either(1, 2).unwrap_or_default().into(),
                values: either(4, 6).map(|values| values.split(',').map(|value| value.trim().into()).collect()),
                is_negated: term.get(1).is_some() || matches!(either(3, 5), Some("!=" | "notin")),
                is_greater: None,
            });
            if term[7].is_empty() {
                return Ok(Self(requirements));
            }
            text = &text[term[0].len()..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_compared_and_not_listed() {
        let holds = |operator, value| {
            let selector =
                serde_json::json!({"matchExpressions": [{"key": "a", "operator": operator, "values": ["4"]}]});
            Selector::of(&selector).matches(|_| value)
        };
        let values = [Some("10"), Some("4"), Some("3"), Some("x"), None];
        assert_eq!(values.map(|value| holds("Gt", value)), [true, false, false, false, false]);
        assert_eq!(values.map(|value| holds("Lt", value)), [false, false, true, false, false]);
    }

    #[test]
    fn an_invalid_requirement_matches_nothing() {
        let holds = |operator, values| Selector::expression("a", operator, values).matches(|_| Some("x"));
        assert!(holds("In", vec!["x".into()]) && !holds("in", vec!["x".into()]) && !holds("In", Vec::new()));
    }

    #[test]
    fn selects_as_kubectl_does() {
        let matches = |text: &str| {
            text.parse::<Selector>().map(|selector| selector.matches(|key| (key == "a.io/b").then_some("x")))
        };
        for text in ["a.io/b", "a.io/b=x", " a.io/b == x , !c", "c!=x", "a.io/b in (y, x),c notin (x)"] {
            assert_eq!(matches(text), Ok(true), "{text}");
        }
        for text in ["c", "a.io/b=", "a.io/b!=x", "!a.io/b", "a.io/b,c in (x)", "a.io/b notin (x)"] {
            assert_eq!(matches(text), Ok(false), "{text}");
        }
        for text in ["", "a,", "a b", "a=(", "!a=b", "a in x"] {
            assert!(matches(text).is_err(), "{text}");
        }
    }
}
