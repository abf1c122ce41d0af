@import dev.hindsight.console.*
@param Frame frame
@param OverviewPage page
!{var status = page.status(); var inventory = page.inventory();}
@template.part.layout(frame = frame, title = "Overview", section = "Overview", showsLapses = false, body = @`
  <h1 class="unseen">Overview</h1>
  !{var exposure = page.exposure();}
  @if(!exposure.isEmpty() || !frame.notices().lapses().isEmpty())
    <section class="note warning" id="exposure">
      <h2>Not protected</h2>
      <ul class="risks">
        @for(var line : exposure.troubles())<li>${Words.sentence(line)}</li>@endfor
        @for(var line : frame.notices().lapses())<li>${line}.</li>@endfor
        @for(var line : exposure.setbacks())<li>${line}</li>@endfor
        @for(var each : exposure.breaks())
          <li>
            <b>${each.table()}${each.column() == null ? "" : "." + Words.column(each.column())}</b> has a break at
            <a href="/transaction?lsn=${each.lsn()}">@template.part.time(frame, each.time())</a>, which an undo of earlier changes may not get past: ${each.reason()}
          </li>
        @endfor
        @if(!exposure.outside().isEmpty())
          <li><b>${page.outside()}</b> ${exposure.outside().size() == 1 ? "is" : "are"} not captured, so a mistake there cannot be undone. <a href="/settings">Enable under Settings</a></li>
        @endif
      </ul>
    </section>
  @endif
  @if(status != null)
    <dl class="tiles">
      <div class="card"><dt>Capture</dt><dd class="state ${status.isBehind() ? "bad" : "good"}">${status.isStopped() ? "Stopped" : status.isBehind() ? "Behind" : "Running"}</dd>
        <dd class="dim">@if(status.maxTime() == null)nothing captured yet@else to @template.part.time(frame, status.maxTime().toInstant())@endif</dd></div>
      <div class="card"><dt>Lag</dt><dd>${Words.seconds(status.behindSeconds())}</dd><dd class="dim">${Words.bytes(status.behindBytes())} of log</dd></div>
      <div class="card"><dt>WAL retained</dt><dd>${Words.bytes(status.retainedBytes())}</dd><dd class="dim">by the replication slot</dd></div>
      <div class="card"><dt>History</dt><dd>${Words.bytes(inventory.bytes())}</dd><dd class="dim">of ${Words.count(inventory.tables().stream().map(each -> each.table()).distinct().count(), "table")}</dd></div>
    </dl>
  @endif
  @if(inventory.tables().isEmpty())
    <section class="card">
      @template.part.empty("There is no history that your role may read", "The database's owner can enable a table under Settings. Reading its history takes SELECT on it, and its gating role if it has one.")
    </section>
  @else
    <section class="card">
      <header>
        <h2>Rows changed</h2>
        <nav class="segments" aria-label="How far back">
          @for(var range : OverviewPage.RANGES)
            <a href="/?range=${range}" aria-current="${range.equals(page.range()) ? "true" : null}">${range}</a>
          @endfor
        </nav>
      </header>
      @template.part.chart(frame, page.chart(), Query.to("/transactions"))
    </section>
    @if(!page.chart().peaks().isEmpty())
      <section class="card" id="peaks">
        <header><h2>Largest transactions</h2><a href="/transactions">All transactions →</a></header>
        @template.part.entries(frame = frame, instances = page.instances(), entries = page.chart().peaks())
      </section>
    @endif
    <section class="card">
      <header><h2>Captured tables</h2></header>
      <div class="scroll"><table>
        <thead><tr><th>Table</th><th>Instance</th><th>History from</th><th class="number">Size</th><th class="number">Breaks</th><th></th></tr></thead>
        <tbody>
        @for(var table : inventory.tables())
          <tr>
            <td><a data-row href="${Query.to("/transactions").with("table", table.instance()).toString()}">${table.table()}</a></td>
            <td class="dim">${table.instance()}</td>
            <td class="time">@if(table.historyFrom() == null)not reached yet@else@template.part.time(frame, table.historyFrom())@endif</td>
            <td class="number">${Words.bytes(table.bytes())}</td>
            <td class="number">${table.breaks()}</td>
            <td class="links">
              <a href="${Query.to("/row").with("table", table.instance()).toString()}">Find a row</a>
              <a href="${Query.to("/as-of").with("table", table.instance()).toString()}">As of</a>
            </td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    </section>
    <div class="pair">
      <section class="card">
        <header><h2>Consumers</h2></header>
        @if(inventory.consumers().isEmpty())
          @template.part.empty("No consumers", "Syncs, connectors and subscriptions show here with their lag.")
        @else
          <div class="scroll"><table>
            <thead><tr><th>Name</th><th>Instance</th><th>Acknowledged</th><th class="number">Lag</th></tr></thead>
            <tbody>
            @for(var consumer : inventory.consumers())
              <tr>
                <td>${consumer.name()}</td><td class="dim">${consumer.instance()}</td>
                <td class="time">@if(consumer.acknowledged() == null)never@else@template.part.time(frame, consumer.acknowledged())@endif</td>
                <td class="number">@if(consumer.hasFallenBehind())<span class="tag delete">fallen behind</span>@else${Words.seconds(consumer.lagSeconds())}@endif</td>
              </tr>
            @endfor
            </tbody>
          </table></div>
        @endif
      </section>
      <section class="card">
        <header><h2>Latest breaks</h2></header>
        @if(page.breaks().isEmpty())
          @template.part.empty("History is unbroken", "A break is where rows changed unseen, as in a rewriting migration.")
        @else
          <div class="scroll"><table>
            <thead><tr><th>When</th><th>Where</th><th>Why</th></tr></thead>
            <tbody>
            @for(var each : page.breaks())
              <tr><td class="time">@template.part.time(frame, each.time())</td><td>${each.instance()}${each.column() == null ? "" : "." + Words.column(each.column())}</td><td>${each.reason()}</td></tr>
            @endfor
            </tbody>
          </table></div>
        @endif
      </section>
    </div>
  @endif
`)
