use clap::Subcommand;
use proto::Result;
use proto::people::{AcceptInvitation, Invitation, Invite, ListMembers, Member, RemoveMember, SetRole};

use super::{App, Exit, Secrets};
use crate::output::{Render, Text, time};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the people of the workspace
    List(ListMembers),
    /// Make a link that lets one person join
    Invite(Invite),
    /// Join with an invitation, as --user; it is asked for after your password
    Join,
    /// Make someone an admin or a member
    Role(SetRole),
    /// Remove someone from the workspace
    Remove(RemoveMember),
}

impl Command {
    pub fn run(self, app: &App, secrets: Secrets) -> Result<Exit> {
        match self {
            Self::List(request) => app.show(request),
            Self::Invite(request) => app.show(request),
            Self::Join => app.show(AcceptInvitation { invitation: secrets.read("The invitation link")? }),
            Self::Role(request) => app.show(request),
            Self::Remove(request) => app.show(request),
        }
    }
}

impl Render for Vec<Member> {
    fn render(&self, text: &mut Text) {
        text.rows(self, "Nobody belongs here.", |Member { id, name, role, is_owner }| {
            format!("{id} {name} [{role}{}]", if *is_owner { ", owner" } else { "" })
        });
    }
}

impl Render for Invitation {
    fn render(&self, text: &mut Text) {
        text.line(format_args!(
            "This link lets one person join as {}, until {}:",
            self.role,
            time(self.expires_at)
        ));
        text.line(&self.url);
    }
}
