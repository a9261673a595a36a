//! Changes on hosts. Each first sees whether it is applied already, or whether someone else was there.

use crate::execute::context::{ChangeError, Context};
use crate::flags;
use crate::host::{Hosts, Write, Writer};
use crate::model::{Component, CredentialSetup, EditPhase, HostRef, PluginBuild, Rewrite};
use crate::syntax::SyntaxError;

/// Where a text stands in relation to a planned rewrite.
#[derive(PartialEq)]
pub enum State {
    NotApplied,
    Applied,
}

pub fn observe(name: &str, real: &str, rewrite: &Rewrite) -> Result<State, ChangeError> {
    match flags::mask(real, rewrite.kind) {
        masked if masked == rewrite.after => Ok(State::Applied),
        masked if masked == rewrite.before => Ok(State::NotApplied),
        _ => Err(ChangeError::Refused(format!("someone else has changed {name} since the plan was made"))),
    }
}

fn writer<'w>(context: &Context<'_>, label: &'w str) -> Writer<'w> {
    Writer {
        migration: label,
        epoch: context.executor.supervisor.map(|supervisor| supervisor.epoch()),
        revert_after: context.executor.limits.revert_after(context.scope.wave),
    }
}

pub async fn write(
    context: &Context<'_>,
    host: &HostRef,
    phase: EditPhase,
    write: Write<'_>,
) -> Result<(), ChangeError> {
    Ok(context.hosts.write(host, writer(context, &phase.label(&context.executor.migration)), write).await?)
}

pub async fn is_in_place(
    hosts: &dyn Hosts,
    host: &HostRef,
    path: &str,
    rewrite: &Rewrite,
) -> Result<bool, ChangeError> {
    Ok(hosts.read_text(host, path).await?.is_some_and(|real| flags::mask(&real, rewrite.kind) == rewrite.after))
}

/// An edit that is in place is written too, which sets its timer afresh.
pub async fn edit_file(
    context: &Context<'_>,
    host: &HostRef,
    path: &str,
    phase: EditPhase,
    component: Component,
    rewrite: &Rewrite,
) -> Result<(), ChangeError> {
    let real = context.hosts.read_text(host, path).await?;
    let real = real.ok_or_else(|| ChangeError::Refused(format!("{path} is gone")))?;
    let content = match observe(path, &real, rewrite)? {
        State::NotApplied => flags::replay(&real, rewrite)?,
        State::Applied => real.clone(),
    };
    let (expected, content) = (real.as_bytes(), content.as_bytes());
    write(context, host, phase, Write::Replace { path, component, kind: rewrite.kind, expected, content }).await
}

pub async fn restore_file(
    context: &Context<'_>,
    host: &HostRef,
    path: &str,
    phase: EditPhase,
    rewrite: &Rewrite,
    overwrite: bool,
) -> Result<(), ChangeError> {
    let real = context.hosts.read(host, path).await?.unwrap_or_default();
    let text = String::from_utf8_lossy(&real);
    if observe(path, &text, rewrite)? == State::NotApplied {
        return Ok(());
    }
    let label = phase.label(&context.executor.migration);
    let backups = if overwrite { context.hosts.backups(host).await? } else { Vec::new() };
    let mut rebased = None;
    if let Some(backup) =
        backups.iter().find(|backup| backup.migration == label && backup.path == path && backup.edited != real)
    {
        let [original, edited] = [&backup.original, &backup.edited].map(|bytes| String::from_utf8_lossy(bytes));
        let text = flags::rebase(rewrite.kind, backup.component, [&original, &edited, &text])?.text;
        if flags::mask(&text, rewrite.kind) != rewrite.before || str::from_utf8(&real).is_err() {
            return Err(SyntaxError::unsafe_edit().into());
        }
        rebased = Some(text.into_bytes());
    }
    write(context, host, phase, Write::Restore { path, expected: &real, rebased: rebased.as_deref() }).await
}

pub async fn restart(context: &Context<'_>, host: &HostRef, component: Component) -> Result<(), ChangeError> {
    let time = context.hosts.restart(host, writer(context, &context.executor.migration), component).await?;
    context.state.borrow_mut().restarted = Some(time);
    Ok(())
}

pub async fn install_plugin(
    context: &Context<'_>,
    host: &HostRef,
    path: &str,
    build: &PluginBuild,
    config: &str,
) -> Result<(), ChangeError> {
    let program = context.executor.programs.get(&build.sha256);
    let program =
        program.ok_or_else(|| ChangeError::Refused("that file was not given with --credential-plugin".into()))?;
    write(context, host, EditPhase::Provider, Write::Install { path, content: program }).await?;
    write(
        context,
        host,
        EditPhase::Provider,
        Write::Install { path: CredentialSetup::CONFIG_PATH, content: config.as_bytes() },
    )
    .await
}
