<?xml version="1.0" encoding="UTF-8"?>
<Weakness_Catalog xmlns="http://cwe.mitre.org/cwe-7" Name="CWE" Version="example" Date="2024-01-01">
  <Weaknesses>
    <Weakness ID="20" Name="Improper Input Validation" Abstraction="Class" Status="Stable">
      <Description>Input is used without checking that it is what the code expects.</Description>
      <Potential_Mitigations><Mitigation><Description>State what is allowed, and refuse the rest.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="22" Name="Improper Limitation of a Pathname to a Restricted Directory ('Path Traversal')" Abstraction="Base" Status="Stable">
      <Description>A path built from input can lead out of the folder that it was meant to stay in.</Description>
      <Potential_Mitigations><Mitigation><Description>Resolve the path fully, then check where it ends up.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="74" Name="Improper Neutralization of Special Elements in Output Used by a Downstream Component ('Injection')" Abstraction="Class" Status="Incomplete">
      <Description>Data is handed to another component, which reads part of it as instructions.</Description>
      <Potential_Mitigations><Mitigation><Description>Pass data apart from instructions.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="77" Name="Improper Neutralization of Special Elements used in a Command ('Command Injection')" Abstraction="Class" Status="Draft">
      <Description>Input that is pasted into a command can change what the command does.</Description>
      <Related_Weaknesses><Related_Weakness Nature="ChildOf" CWE_ID="74" View_ID="1000"/></Related_Weaknesses>
      <Potential_Mitigations><Mitigation><Description>Call a library, or pass arguments as a list.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="89" Name="Improper Neutralization of Special Elements used in an SQL Command ('SQL Injection')" Abstraction="Base" Status="Stable">
      <Description>Input that is pasted into a query can rewrite the query.</Description>
      <Related_Weaknesses><Related_Weakness Nature="ChildOf" CWE_ID="74" View_ID="1000"/></Related_Weaknesses>
      <Potential_Mitigations><Mitigation><Description>Bind values as parameters, and pick names from a fixed list.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="94" Name="Improper Control of Generation of Code ('Code Injection')" Abstraction="Base" Status="Draft">
      <Description>Input ends up in code that the program then runs.</Description>
      <Related_Weaknesses><Related_Weakness Nature="ChildOf" CWE_ID="74" View_ID="1000"/></Related_Weaknesses>
      <Potential_Mitigations><Mitigation><Description>Do not build code from input.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="122" Name="Heap-based Buffer Overflow" Abstraction="Variant" Status="Draft">
      <Description>More is written to a block on the heap than it can hold.</Description>
      <Potential_Mitigations><Mitigation><Description>Check each length against the block's size.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="125" Name="Out-of-bounds Read" Abstraction="Base" Status="Draft">
      <Description>The program reads memory that lies outside the buffer it meant to read.</Description>
      <Potential_Mitigations><Mitigation><Description>Check claimed lengths against what was received.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="190" Name="Integer Overflow or Wraparound" Abstraction="Base" Status="Stable">
      <Description>A result outgrows its integer type and comes out small or negative.</Description>
      <Potential_Mitigations><Mitigation><Description>Use checked arithmetic for sizes.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="193" Name="Off-by-one Error" Abstraction="Base" Status="Draft">
      <Description>A limit is wrong by one, so a loop or copy goes a step too far or stops a step short.</Description>
      <Potential_Mitigations><Mitigation><Description>Test the first and last positions.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="400" Name="Uncontrolled Resource Consumption" Abstraction="Class" Status="Draft">
      <Description>A client can make the program spend memory, time or connections until none are left.</Description>
      <Potential_Mitigations><Mitigation><Description>Give each request a budget.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="502" Name="Deserialization of Untrusted Data" Abstraction="Base" Status="Draft">
      <Description>Objects are rebuilt from a stranger's bytes, which lets the stranger choose what code runs.</Description>
      <Potential_Mitigations><Mitigation><Description>Exchange plain data instead of objects.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="674" Name="Uncontrolled Recursion" Abstraction="Class" Status="Draft">
      <Description>Input decides how deep a function calls itself, until the stack runs out.</Description>
      <Potential_Mitigations><Mitigation><Description>Cap the depth.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="770" Name="Allocation of Resources Without Limits or Throttling" Abstraction="Base" Status="Incomplete">
      <Description>Nothing caps how much one client may have allocated.</Description>
      <Related_Weaknesses><Related_Weakness Nature="ChildOf" CWE_ID="400" View_ID="1000"/></Related_Weaknesses>
      <Potential_Mitigations><Mitigation><Description>Set quotas.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
    <Weakness ID="917" Name="Improper Neutralization of Special Elements used in an Expression Language Statement ('Expression Language Injection')" Abstraction="Base" Status="Incomplete">
      <Description>Input reaches an engine that evaluates expressions found in text.</Description>
      <Related_Weaknesses><Related_Weakness Nature="ChildOf" CWE_ID="77" View_ID="1000"/></Related_Weaknesses>
      <Potential_Mitigations><Mitigation><Description>Turn evaluation off for text that comes from outside.</Description></Mitigation></Potential_Mitigations>
    </Weakness>
  </Weaknesses>
</Weakness_Catalog>
